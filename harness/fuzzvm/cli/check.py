"""`fuzzvm check`"""

import click

from fuzzvm.cli import common
from fuzzvm.cli.common import Status
from fuzzvm.cli.scripts import Invocation, ScriptCommand, takes_scripts
from fuzzvm.compare import Verdict
from fuzzvm.compare.checker import Checker
from fuzzvm.errors import InputError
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


@click.command(cls=ScriptCommand)
@takes_scripts
@common.engines_option
@fail_on_option
@common.json_option
def check(invocation: Invocation, fail_on: str | None, as_json: bool) -> Status:
    """Run scripts on every engine and show the first difference, and any deopt mismatch.

    Takes several files. Each runs several times, with your rights and no sandbox.
    """
    statuses = []
    complaints: set[str] = set()
    with Checker(invocation.choices) as checker:
        for name in invocation.names:
            try:
                _require_script(name, invocation.names[0])
                given = invocation.read(name)
                used, result = checker.check(given)
            except InputError as error:
                if str(error) not in complaints:  # a bad target is every file's problem
                    common.complain(error)
                complaints.add(str(error))
                statuses.append(Status.BAD_INPUT)
                continue
            deopts = checker.compare_deopts(given, result)
            if as_json:
                common.emit(verdicts.as_json(name, used, result, deopts))
            else:
                click.echo(verdicts.as_text(name, used, result, deopts))
            failing = fail_on and deopts.signals
            statuses.append(Status.DIVERGED if failing else STATUS[result.verdict])
    return worst(statuses)


def _require_script(name: str, first: str) -> None:
    """Much data compiles as Python, and would agree."""
    if name != first and not name.endswith((".py", ".pyw")):
        raise InputError(
            f"{name} is not a .py file: to pass it to {first}, write `{first} -- {name}`; "
            "if it is a script, check it on its own"
        )
