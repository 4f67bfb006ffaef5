"""A campaign's findings as they come, and its totals."""

import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fuzzvm.campaign import Plan, Shard, Snapshot, StoredFinding, Tally
from fuzzvm.campaign.guide.coverage import KINDS, Coverage
from fuzzvm.compare.deopts import is_deopt
from fuzzvm.report.sites import totals_text
from fuzzvm.report.text import excerpt, printable

_NAMES_SHOWN = 20
_WIDTH = 100


def opening_text(plan: Plan, shard: Shard) -> str:
    release, engines = plan.abilities.target.release, ", ".join(plan.engines)
    part = f", shard {shard}" * (shard.count > 1)
    return f"Fuzzing {release} on {engines} with seed {plan.seed}{part}"


def finding_text(finding: StoredFinding, reproducer: Path) -> str:
    return "\n".join(
        [
            f"{'known' if finding.known else 'new'}: {printable(finding.signature)}",
            f"  expected  {excerpt(finding.expected)}",
            f"  actual    {excerpt(finding.actual)}",
            f"  {printable(str(reproducer))}",
        ]
    )


def progress_text(tally: Tally) -> str:
    deopts = sum(map(is_deopt, tally.signatures))
    new = sum(not is_deopt(finding.signature) for finding in tally.new)
    text = f"{tally.programs:,} programs, {len(tally.signatures) - deopts} findings ({new} new)"
    return text + f", {deopts} of deopts ({len(tally.new) - new} new)" * bool(deopts)


def summary_text(tally: Tally) -> str:
    counts = ", ".join(f"{name} {count:,}" for name, count in tally.engines.items())
    lines = [
        f"{progress_text(tally)} in {tally.cpu_seconds:.0f} CPU-seconds"
        + ", interrupted" * tally.interrupted,
        f"  programs per engine: {counts}",
    ]
    if tally.coverage.scouts:
        lines.append(f"  scouts besides, which no VM engine ran: {tally.coverage.scouts:,}")
    if tally.deopts.sites:
        lines.append(f"  deopts: {totals_text(tally.deopts)}")
    lines += _coverage_lines(tally.coverage)
    if tally.unconfirmed:
        counts = ", ".join(f"{blame} {count}" for blame, count in tally.unconfirmed.items())
        lines.append(f"  differences that were not confirmed, and so not reported: {counts}")
    if tally.waiting:
        lines.append(f"  suspects still to be minimized: {tally.waiting}; run again to resume")
    return "\n".join(lines)


def summary_json(
    plan: Plan, shard: Shard, tally: Tally, left_out: dict[str, str]
) -> dict[str, Any]:
    return {
        "target": plan.abilities.target.release,
        "seed": plan.seed,
        "shard": str(shard),
        "guided": plan.guided,
        "programs": tally.programs,
        "engines": dict(tally.engines),
        "scouts": tally.coverage.scouts,
        "left_out": left_out,
        "cpu_seconds": round(tally.cpu_seconds, 2),
        "confirming_cpu_seconds": round(tally.confirming_cpu_seconds, 2),
        "findings": len(tally.signatures),
        "new_findings": len(tally.new),
        "unconfirmed": dict(tally.unconfirmed),
        "waiting": tally.waiting,
        "interrupted": tally.interrupted,
        "failures": list(dict.fromkeys(tally.failures)),
        "deopts": asdict(tally.deopts),
        "coverage": _coverage_json(tally.coverage),
    }


def folder_text(folder: Snapshot) -> str:
    new = sum(not finding.known for finding in folder.findings)
    return printable(
        f"{folder.folder}: {folder.programs:,} programs in {len(folder.runs)} runs, "
        f"{len(folder.findings)} findings ({new} not known to the corpus)"
        + f", on {', '.join(folder.targets)}"
        * bool(folder.targets)
    )


def folder_json(folder: Snapshot) -> dict[str, Any]:
    return {
        "out": str(folder.folder),
        "targets": folder.targets,
        "runs": len(folder.runs),
        "programs": folder.programs,
        "cpu_seconds": round(folder.cpu_seconds, 2),
        "findings": len(folder.findings),
        "known_findings": sum(finding.known for finding in folder.findings),
        "waiting": len(folder.waiting) + sum(map(len, folder.waiting_numbers.values())),
    }


def _coverage_json(coverage: Coverage) -> dict[str, dict[str, Any]]:
    """Only the kinds that were measured."""
    record = {}
    for kind in KINDS:
        if total := len(coverage.of(kind)):
            never = coverage.never_reached(kind)
            record[kind] = {"reached": total - len(never), "total": total, "never_reached": never}
    return record


def _coverage_lines(coverage: Coverage) -> list[str]:
    lines = []
    for kind, record in _coverage_json(coverage).items():
        text = f"{KINDS[kind]}: {record['reached']}/{record['total']}"
        if never := record["never_reached"]:
            text += f"; never reached: {', '.join(never[:_NAMES_SHOWN])}"
        if len(never) > _NAMES_SHOWN:
            text += f" and {len(never) - _NAMES_SHOWN} more (see --json)"
        lines += textwrap.wrap(
            printable(text),
            _WIDTH,
            initial_indent="  ",
            subsequent_indent="    ",
            break_long_words=False,
            break_on_hyphens=False,
        )
    return lines
