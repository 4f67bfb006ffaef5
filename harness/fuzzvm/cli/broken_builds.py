"""What a command with `--baseline` says when the patch has broken a whole engine."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from fuzzvm.campaign import Store
from fuzzvm.campaign.breakages import divergence_of, reproducer_of, store_breakage
from fuzzvm.campaign.files import as_json as finding_json
from fuzzvm.cli import common
from fuzzvm.compare import Verdict
from fuzzvm.compare.account import Account, Status, status_of
from fuzzvm.report import campaigns, issue
from fuzzvm.report.text import printable
from fuzzvm.targets.breakage import Breakage, BrokenBuild


def reporting_broken_builds(command: Callable[..., Status]) -> Callable[..., Status]:
    """End the command with the finding. It goes into the folder `--out`, if there is one."""

    @wraps(command)
    def guarded(**options: Any) -> Status:
        try:
            return command(**options)
        except BrokenBuild as broken:
            common.complain(f"{broken}; nothing else was compared")
            if out := options.get("out"):
                _store(broken.breakage, out, options["as_json"])
            else:
                _show(broken.breakage, options["as_json"])
            return status_of(Account(meant=1, compared=1, divergences=(str(broken),)))

    return guarded


def _store(breakage: Breakage, out: Path, as_json: bool) -> None:
    report = issue.of_breakage(breakage.target, divergence_of(breakage), reproducer_of(breakage))
    with Store(out, common.note) as store:
        run, finding = store_breakage(store, breakage, report)
    reproducer = store.before.folder_of(finding) / "repro.py"
    if not as_json:
        click.echo(campaigns.finding_text(finding, run.target, reproducer))
        return
    common.emit({**finding_json(finding), "repro": str(reproducer)})
    builds = {"target": run.target, "baseline": run.baseline, "left_out": run.left_out}
    totals = {"programs": 0, "findings": 1, "new_findings": 1, "introduced": [finding.id]}
    common.emit({**builds, **totals})


def _show(breakage: Breakage, as_json: bool) -> None:
    divergence, source = divergence_of(breakage), reproducer_of(breakage)
    if as_json:
        record = {"target": breakage.target.release, "verdict": Verdict.DIVERGE, "introduced": True}
        record |= {"kind": divergence.kind, "blame": divergence.blame, "source": source}
        common.emit(record)
    else:
        click.echo(f"# introduced ({divergence.kind}, blame: {divergence.blame})")
        click.echo("\n".join(map(printable, source.splitlines())))
