"""Finds out which tests a suite has, and which of its files cannot be collected."""

from dataclasses import dataclass, field, replace
from pathlib import PurePath

from fuzzvm.compare.account import Omission
from fuzzvm.compare.comparison import HANG_FACTOR
from fuzzvm.suite.parts import Case, import_differs
from fuzzvm.suite.project import Suite
from fuzzvm.suite.sessions import FAILED, IMPORT_SECONDS, SKIPPED, Run, Session, Step, joined
from fuzzvm.targets.engines import BASELINE, COLD

_LEAST_IMPORT_SECONDS = 5.0


@dataclass(frozen=True)
class Listing:
    suite: Suite
    """With `doctests` set if some of the tests are doctests that the project does not ask for."""
    tests: list[Step]
    import_seconds: float
    """The CPU time beyond which collecting them counts as a hang."""
    skipped: int = 0
    """How many sources skip themselves as a whole."""
    omissions: list[Omission] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    """The sources that the baseline collects, and the target does not."""
    rewritten: frozenset[str] = frozenset()
    """The sources whose text is another in the baseline's library than in the target's."""


def list_tests(session: Session) -> Listing:
    """The baseline goes first, so that an import which the patch makes hang is soon given up."""
    before, with_doctests = None, False
    if session.runner.abilities.compares_builds:
        before, with_doctests = _collect(session, BASELINE)
        session.import_seconds = _import_limit(session, before)
    run, doctests = _collect(session, COLD)
    suite = replace(session.suite, doctests=doctests or with_doctests)
    omissions = [
        Omission(f"{source} cannot be collected: {ran.reason}", count=0)
        for source, ran in run.bad_imports.items()
        if ran.outcome == FAILED
    ]
    omissions += [Omission(f"no tests were found in {each}", 0) for each in _barren(suite, run)]
    listing = Listing(
        suite,
        [
            Step(source, test, 0, session.seconds)
            for source, tests in run.tests_of.items()
            for test in tests
        ],
        _import_limit(session, run),
        sum(ran.outcome == SKIPPED for ran in run.bad_imports.values()),
        omissions,
    )
    if before is None:
        return listing
    rewritten = frozenset(
        source for source, digest in run.digests.items() if before.digests.get(source) != digest
    )
    cases = [
        Case((Step(source),), 1, BASELINE, COLD)
        for source in before.tests_of
        if import_differs(source, before, run, same_text=source not in rewritten)
    ]
    seconds = max(listing.import_seconds, session.import_seconds)
    return replace(listing, cases=cases, rewritten=rewritten, import_seconds=seconds)


def _collect(session: Session, engine: str) -> tuple[Run, bool]:
    """Return the tests, and whether doctests had to stand in for them somewhere.

    The examples in docstrings may never have been meant to run. So unless the project's options
    ask for them, they are taken only from a path that holds no other test.
    """
    suite = session.suite
    run = session.collect(engine, suite.sources)
    if not (suite.uses_pytest and (barren := _barren(suite, run))):
        return run, False
    return joined([run, session.collect(engine, barren, doctests=True)]), True


def _barren(suite: Suite, run: Run) -> list[str]:
    """Return the paths or names of the user's under which nothing at all was collected."""
    seen = [PurePath(each.partition("::")[0]) for each in (*run.tests_of, *run.bad_imports)]
    seen += map(PurePath, run.deselected)
    asked = {name: PurePath(name.partition("::")[0]) for name in suite.sources or ["."]}
    return [
        name
        for name, path in asked.items()
        if not any(each.is_relative_to(path) or path.is_relative_to(each) for each in seen)
    ]


def _import_limit(session: Session, run: Run) -> float:
    if session.include or not run.import_seconds:  # The VM is far slower than any tier.
        return IMPORT_SECONDS
    return max(min(_LEAST_IMPORT_SECONDS, session.seconds), HANG_FACTOR * run.import_seconds)
