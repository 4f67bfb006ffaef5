"""`fuzzvm bisect`"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from fuzzvm.cli import common
from fuzzvm.compare import bisection
from fuzzvm.compare.account import Account, Omission, Status, status_of, total
from fuzzvm.compare.bisection import Release, State
from fuzzvm.compare.first_bad import first_bad
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import CompileError, require_syntax
from fuzzvm.report import releases
from fuzzvm.report.text import printable
from fuzzvm.targets import cache, resolve
from fuzzvm.targets.commits import Commits
from fuzzvm.targets.published import numbers, published
from fuzzvm.targets.recipes import DEFAULT, Recipe, behavioural_flags, configured_with

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--series", "wanted", metavar="3.N", multiple=True, help="Repeatable.  [default: all]"
)
@click.option("--all", "everything", is_flag=True, help="Test every release, not only the bounds.")
@click.option("--offline", is_flag=True, help="Test only the releases that have been fetched.")
@click.option("--repo", type=_FOLDER, help="Find the first bad commit of this CPython repository.")
@click.option("--good", metavar="REV", help="With --repo, a commit without the bug.")
@click.option("--bad", metavar="REV", help="With --repo, a later one with it.")
@common.build_option
@common.env_option
@common.timeout_option("CPU time for each run on each engine.  [default: 10]")
@common.json_option
def bisect(
    file: Path,
    wanted: tuple[str, ...],
    everything: bool,
    offline: bool,
    repo: Path | None,
    good: str | None,
    bad: str | None,
    build: str | None,
    env: tuple[tuple[str, str], ...],
    timeout: float | None,
    as_json: bool,
) -> Status:
    """Show which releases of each series a script crashes or diverges on, fetching them as needed.

    With --repo, find the first bad commit. Builds are kept, so running it again resumes.
    """
    given = Input.of_file(file)
    if repo or good or bad or build:
        if not (repo and good and bad):
            raise click.UsageError("to bisect commits, give all of --repo, --good and --bad")
        if wanted or everything or offline:
            raise click.UsageError("--series, --all and --offline are for releases, not for --repo")
        with Commits(repo, common.note, Recipe(build) if build else _recipe_of(given)) as commits:
            ends = commits.find(good), commits.find(bad)
            return _of_commits(commits, given, Choices(env=env, timeout=timeout), ends, as_json)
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

    tested: dict[str, Release] = {}

    def test(name: str) -> Release:
        if name not in tested or tested[name].state is State.UNKNOWN:
            known = bisection.as_known_from(given, tested.values())
            tested[name] = bisection.try_release(name, known, Choices(env=env, timeout=timeout))
            click.echo(f"  {name}: {releases.state_text(tested[name])}", err=True)
        return tested[name]

    accounts = []
    first = names if everything else [*at_hand, found.target or ""]
    for name in wanted or series:
        before = bisection.as_known_from(given, tested.values())
        results = bisection.bisect(series[name], first, test)
        if bisection.as_known_from(given, tested.values()) != before:  # which may settle unknowns
            results = bisection.bisect(series[name], first, test)
        accounts.append(_account_of(results))
        if as_json:
            common.emit(releases.as_json(str(file), name, results))
        else:
            click.echo(releases.as_text(name, results))
    return common.conclude(total(accounts))


def _recipe_of(given: Input) -> Recipe:
    """Return a recipe for builds like the one on which the script was found."""
    flags, release = behavioural_flags(given.header.configure), given.header.target
    if not flags and release in cache.releases():
        flags = behavioural_flags(resolve(release).configure)
    common.note(f"Building with {' '.join(flags) or 'the tier-2 interpreter and assertions'}")
    return configured_with(flags) if flags else DEFAULT


def _account_of(results: Sequence[Release]) -> Account:
    """A release without a verdict is excused, as an older series may lack a script's syntax."""
    unknown = [each for each in results if each.state not in (State.AFFECTED, State.UNAFFECTED)]
    return Account(
        meant=len(results),
        compared=len(results) - len(unknown),
        omissions=tuple(Omission(f"{each.name}: {each.reason}", excused=True) for each in unknown),
        divergences=tuple(each.name for each in results if each.state is State.AFFECTED),
    )


def _of_commits(
    commits: Commits, given: Input, choices: Choices, ends: tuple[str, str], as_json: bool
) -> Status:
    def show(commit: Release) -> None:
        common.note(f"  {commits.describe(commit.name)}: {releases.state_text(commit)}")

    found = first_bad(commits, given, choices, ends, show)
    first, *skipped = found.candidates
    if as_json:
        record = {"file": given.name, "first_bad": None if skipped else first, **asdict(found)}
        common.emit(record)
    else:
        click.echo(
            "The first bad commit is"
            + " one of these, as some could not be tested" * bool(skipped)
            + ":"
        )
        for commit in found.candidates:
            click.echo(printable(f"{commit} {commits.describe(commit).partition(' ')[2]}"))
    common.note(f"The builds are kept in {commits.home}")
    tested = len(found.tested)
    return status_of(Account(tested, tested, divergences=tuple(found.candidates)))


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
