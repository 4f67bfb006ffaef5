"""`fuzzvm explain`"""

from pathlib import Path

import click

from fuzzvm.cli import common
from fuzzvm.cli.check import fail_on_option
from fuzzvm.cli.common import Status
from fuzzvm.compare.checker import Checker, Choices
from fuzzvm.compare.deopts import examine
from fuzzvm.inputs import header
from fuzzvm.inputs.source import decode, read_script, require_syntax
from fuzzvm.report import sites
from fuzzvm.report.text import printable
from fuzzvm.worker.protocol import Script


@click.command()
@click.argument("file")
@common.target_option
@common.env_option
@common.timeout_option("CPU time for each run on each engine.  [default: 10]")
@click.option("--all", "every_site", is_flag=True, help="Also give the history of quiet sites.")
@fail_on_option
@common.json_option
def explain(
    file: str,
    target: str | None,
    env: tuple[tuple[str, str], ...],
    timeout: float | None,
    every_site: bool,
    fail_on: str | None,
    as_json: bool,
) -> Status:
    """Show a script's source with each site's history, in the VM and in CPython.

    The script runs several times, with your rights and no sandbox.
    """
    path, choices = Path(file), Choices(target, None, env, timeout)
    source = read_script(path)
    found = header.parse(decode(source), file)
    with Checker(choices) as checker:
        runner = checker.runner_for(found)
        require_syntax(runner.target, file, source)
        report = examine(runner, Script(str(path.absolute()), source), choices.limits_for(found))

    release = runner.target.release
    if as_json:
        common.emit({"file": file, "target": release, **sites.as_json(report, histories=True)})
    else:
        click.echo(f"{printable(file)} on {release}")
        if report.sites:
            click.echo("\n".join(sites.annotated(decode(source), report, every_site=every_site)))
        click.echo("\n".join(sites.summary_lines(report)) or "no adaptive site ran")
    if fail_on and report.signals:
        return Status.DIVERGED
    return Status.INCONCLUSIVE if report.skipped and not report.sites else Status.OK
