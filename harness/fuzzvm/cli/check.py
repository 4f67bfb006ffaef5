"""`fuzzvm check`"""

from pathlib import Path

import click

from fuzzvm.cli import common
from fuzzvm.cli.common import Status
from fuzzvm.compare import Verdict
from fuzzvm.compare.checker import Checker, Choices
from fuzzvm.errors import InputError
from fuzzvm.inputs.source import read_script
from fuzzvm.report import verdicts

STATUS = {
    Verdict.AGREE: Status.OK,
    Verdict.DIVERGE: Status.DIVERGED,
    Verdict.INCONCLUSIVE: Status.INCONCLUSIVE,
}
_PRECEDENCE = Status.OK, Status.INCONCLUSIVE, Status.DIVERGED, Status.BAD_INPUT

fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["deopt"]),
    help="Also exit with 1 for a deopt mismatch, which is otherwise only shown.",
)


def worst(statuses: list[Status]) -> Status:
    return max(statuses, key=_PRECEDENCE.index)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@common.target_option
@common.engines_option
@common.env_option
@common.timeout_option("CPU time for each run on each engine.  [default: 10]")
@fail_on_option
@common.json_option
def check(
    files: tuple[str, ...],
    target: str | None,
    engines: list[str] | None,
    env: tuple[tuple[str, str], ...],
    timeout: float | None,
    fail_on: str | None,
    as_json: bool,
) -> Status:
    """Run scripts on every engine and show the first difference, and any deopt mismatch.

    Each script runs several times, with your rights and no sandbox.
    """
    statuses = []
    complaints: set[str] = set()
    with Checker(Choices(target, engines, env, timeout)) as checker:
        for file in files:
            try:
                source = read_script(Path(file))
                used, result = checker.check(Path(file), source)
            except InputError as error:
                if str(error) not in complaints:  # a bad target is every file's problem
                    common.complain(error)
                complaints.add(str(error))
                statuses.append(Status.BAD_INPUT)
                continue
            deopts = checker.compare_deopts(Path(file), source, result)
            if as_json:
                common.emit(verdicts.as_json(file, used, result, deopts))
            else:
                click.echo(verdicts.as_text(file, used, result, deopts))
            failing = fail_on and deopts.signals
            statuses.append(Status.DIVERGED if failing else STATUS[result.verdict])
    return worst(statuses)
