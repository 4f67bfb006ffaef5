"""Has `git bisect` find the commit that a script's bug came with."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from fuzzvm.compare import Blame, Kind, Verdict
from fuzzvm.compare.bisection import (
    Release,
    State,
    as_known_from,
    is_crash_on_every_tier,
    try_release,
)
from fuzzvm.compare.checker import Checker
from fuzzvm.errors import HarnessError, InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.targets.breakage import BrokenBuild, fails_only_on
from fuzzvm.targets.commits import BuildFailed, Commits
from fuzzvm.targets.engines import BASELINE, NATIVE
from fuzzvm.worker.protocol import Ending

_MARKS = {State.AFFECTED: "bad", State.UNAFFECTED: "good", State.UNKNOWN: "skip"}


@dataclass(frozen=True)
class Bisection:
    candidates: list[str]
    """The first bad commit, and then any skipped ones before it, which may be the first instead."""
    tested: list[Release]
    """The commits that were tried, each named by its hash."""


def first_bad(
    commits: Commits,
    given: Input,
    choices: Choices,
    ends: tuple[str, str],
    on_tested: Callable[[Release], None],
) -> Bisection:
    """Bisect between `ends`, the good commit and the bad one. Builds are kept for a rerun."""
    good, bad = ends
    if good == bad or commits.merge_base(good, bad) != good:
        raise InputError("--good must be a commit that comes before --bad")
    tested: dict[str, Release] = {}

    def test(commit: str) -> Release:
        try:
            build = commits.build(commit)
            known = as_known_from(given, tested.values())
            found = _try(build, None if commit == good else commits.build(good), known, choices)
        except BuildFailed as log:
            found = Release(commit, State.UNKNOWN, reason=f"it does not build: see {log}")
        tested[commit] = replace(found, name=commit)
        on_tested(tested[commit])
        return tested[commit]

    # Only a crash at the bad commit can tell that an error at the good one is no failure.
    if test(good).state is not State.AFFECTED:
        test(bad)
        if tested[good].state is State.UNKNOWN and as_known_from(given, tested.values()) != given:
            test(good)
    for flag, commit, state in ("good", good, State.UNAFFECTED), ("bad", bad, State.AFFECTED):
        if (found := tested[commit]).state is not state:
            why = found.reason or f"{given.name} {'diverges' if flag == 'good' else 'passes'} there"
            raise InputError(
                f"--{flag} {commits.describe(commit)} cannot be taken for {flag}: {why}"
            )

    clone = commits.clone
    clone.ask("checkout", "--quiet", "--force", "--detach", bad)
    clone.ask("bisect", "start", "--no-checkout", bad, good, "--")
    while len(_range(commits, tested)) > 1:
        if (commit := clone.ask("rev-parse", "BISECT_HEAD")) in tested:
            break  # only skipped commits are left
        clone.run("bisect", _MARKS[test(commit).state], commit)  # which then fails
    candidates = _range(commits, tested)
    clone.ask("bisect", "reset", "HEAD")
    return Bisection(candidates, [*tested.values()])


def _range(commits: Commits, tested: dict[str, Release]) -> list[str]:
    good = [f"^{name}" for name, each in tested.items() if each.state is State.UNAFFECTED]
    return commits.clone.ask("rev-list", "--topo-order", "refs/bisect/bad", *good).split()


def _try(build: Path, good: Path | None, given: Input, choices: Choices) -> Release:
    """Try one commit, with the good build as baseline so that a bug on every tier shows too.

    A crash needs no baseline, which may be of another series and so could not be compared.
    """
    try:
        if good is None or given.header.kind == Kind.DEOPT or is_crash_on_every_tier(given):
            return try_release(str(build), given, choices)
        against = replace(choices, target=str(build), baseline=str(good), engines=NATIVE)
        with Checker(against) as checker:
            result = checker.check(given, weigh=False, search=True)[1]
    except BrokenBuild as broken:  # it cannot be compared, but the script can still be run there
        found = broken.breakage
        if outcome := fails_only_on(found.target, found.baseline, found.engine, given.text):
            kind = Kind.CRASH if outcome.ending is Ending.CRASH else Kind.EXCEPTION
            blame = given.header.blame
            return Release("", State.AFFECTED, Blame(blame) if blame else None, kind)
        return Release("", State.UNKNOWN, reason=str(broken))
    except (InputError, HarnessError) as error:
        return Release("", State.UNKNOWN, reason=str(error))
    if result.crashes_everywhere or (result.kind, result.reference) == (Kind.CRASH, BASELINE):
        return Release("", State.AFFECTED, None, Kind.CRASH)
    if result.verdict is Verdict.INCONCLUSIVE:
        return Release("", State.UNKNOWN, reason=result.reason)
    if result.introduced:
        return Release("", State.AFFECTED, result.blame, result.kind)
    return Release("", State.UNAFFECTED)
