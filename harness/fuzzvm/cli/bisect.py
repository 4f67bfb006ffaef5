"""`fuzzvm bisect`"""

from pathlib import Path

import click

from fuzzvm.cli import common
from fuzzvm.cli.common import Status
from fuzzvm.compare import bisection
from fuzzvm.compare.bisection import Release, State
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import CompileError, require_syntax
from fuzzvm.report import releases
from fuzzvm.targets import cache, resolve
from fuzzvm.targets.published import numbers, published


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--series", "wanted", metavar="3.N", multiple=True, help="Repeatable.  [default: all]"
)
@click.option("--all", "everything", is_flag=True, help="Test every release, not only the bounds.")
@click.option("--offline", is_flag=True, help="Test only the releases that have been fetched.")
@common.env_option
@common.timeout_option("CPU time for each run on each engine.  [default: 10]")
@common.json_option
def bisect(
    file: Path,
    wanted: tuple[str, ...],
    everything: bool,
    offline: bool,
    env: tuple[tuple[str, str], ...],
    timeout: float | None,
    as_json: bool,
) -> Status:
    """Show which releases of each series a script diverges on, fetching them as needed."""
    given = Input.of_file(file)
    found = given.header
    free_threaded = cache.is_version(found.target or "") and (found.target or "").endswith("t")
    at_hand = [name for name in cache.releases() if name.endswith("t") == free_threaded]
    names = list(at_hand)
    try:
        names += [] if offline else published(free_threaded=free_threaded)
    except InputError as error:
        raise InputError(f"{error}; --offline tests those that have been fetched") from None
    series = bisection.by_series(names)
    if missing := set(wanted) - set(series):
        raise InputError(f"there is no series {min(missing)}; choose from {', '.join(series)}")
    if not series:
        raise InputError("no release has been fetched: see `fuzzvm targets add`")

    _require_syntax([series[name][-1] for name in wanted or series], given)

    def test(name: str) -> Release:
        release = bisection.try_release(name, given, Choices(env=env, timeout=timeout))
        click.echo(f"  {name}: {releases.state_text(release)}", err=True)
        return release

    states = set()
    first = names if everything else [*at_hand, found.target or ""]
    for name in wanted or series:
        results = bisection.bisect(series[name], first, test)
        states |= {each.state for each in results}
        if as_json:
            common.emit(releases.as_json(str(file), name, results))
        else:
            click.echo(releases.as_text(name, results))
    if State.AFFECTED in states:
        return Status.DIVERGED
    return Status.OK if State.UNAFFECTED in states else Status.INCONCLUSIVE


def _require_syntax(names: list[str], given: Input) -> None:
    """Older series may well lack a script's syntax, but one of them must have it."""
    errors = []
    for name in sorted(names, key=numbers, reverse=True):
        try:
            require_syntax(resolve(name), given.name, given.source)
        except CompileError as error:
            errors.append(error)
        except InputError:  # the bisection will say that it cannot be fetched
            return
        else:
            return
    raise errors[0]
