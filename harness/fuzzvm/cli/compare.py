"""`fuzzvm compare`"""

from contextlib import ExitStack

import click

from fuzzvm.cli import common
from fuzzvm.compare import Verdict
from fuzzvm.compare.account import Account, Status, of_verdict, status_of, total
from fuzzvm.costs.builds import Builds, contrast
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import require_syntax
from fuzzvm.report import builds as report
from fuzzvm.targets import Runner, prove
from fuzzvm.targets.engines import NATIVE


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--target", "targets", metavar="PYTHON", multiple=True, help=f"{common.TARGET_HELP} Give two."
)
@common.engines_option
@common.env_option
@common.timeout_option("CPU time for each run on each engine.  [default: 10]")
@common.fail_on_option
@common.json_option
def compare(
    files: tuple[str, ...],
    targets: tuple[str, ...],
    engines: list[str] | None,
    env: tuple[tuple[str, str], ...],
    timeout: float | None,
    fail_on: str | None,
    as_json: bool,
) -> Status:
    """Show which of two builds runs a script faster, and which results, sites and loops differ.

    Each script runs several times, with your rights and no sandbox.
    """
    if len(targets) != 2:
        raise click.UsageError(
            f"give --target twice, once for each build, not {len(targets)} times"
        )
    limits = Choices(timeout=timeout).limits_for()
    accounts = []
    with ExitStack() as stack:
        first, second = (
            stack.enter_context(Runner(prove(Choices(spec, env=env).target_for())))
            for spec in targets
        )
        builds = first, second
        releases = first.target.release, second.target.release
        names = targets if releases[0] == releases[1] else releases
        chosen = _shared_engines(builds, engines)
        for file in files:
            try:
                given = Input.of_file(file)
                for runner in builds:
                    require_syntax(runner.target, file, given.source)
            except InputError as error:
                common.complain(error)
                accounts.append(Account(meant=1, refusals=(str(error),)))
                continue
            found = contrast(builds, given, chosen, limits)
            if as_json:
                common.emit(report.as_json(file, names, found))
            else:
                click.echo(report.as_text(file, names, found))
            failing = fail_on and found.sites
            accounts.append(of_verdict(file, Verdict.DIVERGE if failing else report.verdict(found)))
    return status_of(total(accounts))


def _shared_engines(builds: Builds, wanted: list[str] | None) -> list[str]:
    """By default CPython's own: the VM's results say nothing about a build."""
    first, second = (runner.abilities.choose(wanted or NATIVE) for runner in builds)
    for runner in builds:
        for name, reason in runner.abilities.left_out(wanted or NATIVE).items():
            click.echo(f"{name} left out on {runner.target.release}: {reason}", err=True)
    if shared := [name for name in first if name in second]:
        return shared
    raise InputError("none of the chosen engines runs on both builds")
