"""Makes sure of a test that has differed, and takes it out of its suite."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from fuzzvm.causes import Cause, Finding, Suspect
from fuzzvm.causes.diagnosis import InconclusiveError
from fuzzvm.causes.minimizer import Minimization, minimize_script
from fuzzvm.compare import (
    Blame,
    Care,
    Comparison,
    Divergence,
    Kind,
    Side,
    comparison_for,
    judge,
    same,
)
from fuzzvm.compare.judge import rare_crash
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import decode, encode
from fuzzvm.reduce import Reproducer, Stage
from fuzzvm.reduce.passes.reducer import halvings
from fuzzvm.reduce.reproducer import with_header
from fuzzvm.suite.parts import Case
from fuzzvm.suite.sessions import Session
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import COLD, JIT, NATIVE, WARM, is_virtual, tier_of
from fuzzvm.worker.protocol import Limits, Script
from fuzzvm.worker.snippets import text_of

_HOTTER = 8
_STOOD_IN_FOR = "pytest", "pytest_asyncio"  # tests take only `fixture` from the second
_BLAME_BY_TIER = {COLD: Blame.RUNTIME, WARM: Blame.SPECIALIZER, JIT: Blame.JIT}
_MINIMIZING_SECONDS = 150.0
_IN_ITS_RUNNER = "# This does not show outside its test runner, so it needs the suite: {}\n"
_NEEDS_FILES = "# Run this in its folder. It needs files that cannot be pasted in: {}\n"


@dataclass(frozen=True)
class Confirmed:
    case: Case
    """With only the earlier tests that it needs."""
    divergence: Divergence


@dataclass(frozen=True)
class Extracted:
    finding: Finding
    files: dict[str, Path] = field(default_factory=dict)
    """What its reproducer needs beside it."""


def confirm(session: Session, cases: Sequence[Case], seconds: float) -> Confirmed | None:
    """Return the first of one test's cases that differs dependably, if any does.

    With a baseline, a case that is not old is preferred. For `seconds`, the earlier tests that a
    case does not need are dropped.
    """
    old = None
    for case in cases:
        short = _shortened(session, case, time.monotonic() + seconds)
        # A crash may need another layout of the heap to come again, which the verdict tries.
        if (short or case.death) and (divergence := _divergence(session, short or case)):
            if divergence.introduced is not False:
                return Confirmed(short or case, divergence)
            old = old or Confirmed(short or case, divergence)
    return old


def _shortened(session: Session, case: Case, deadline: float) -> Case | None:
    """Return None if the case varies on its reference, or does not differ again."""

    def differs(variant: Case) -> bool:
        script = _script(session, variant)
        return not same(*(session.outcome(name, script) for name in (case.reference, case.engine)))

    def varies() -> bool:
        script = _script(session, case)
        return not same(
            *(session.outcome(case.reference, script, heap_seed) for heap_seed in (0, 1))
        )

    if alone := next(filter(differs, _alone(case)), None):
        return alone
    if len(case.plan) == 1 or not differs(case) or varies():
        return None
    for size in halvings(len(case.plan) - 1):
        for start in reversed(range(0, len(case.plan) - 1, size)):
            *earlier, last = case.plan
            fewer = replace(case, plan=(*earlier[:start], *earlier[start + size :], last))
            if time.monotonic() < deadline and differs(fewer):
                case = fewer
    return case


def _alone(case: Case) -> Iterator[Case]:
    """Often other tests or imports have only made the code hot, as more repeats can do too."""
    last = case.step
    yield replace(case, plan=(last,))
    if case.compared == last.repeats > 1:
        hotter = last._replace(repeats=_HOTTER * last.repeats, seconds=_HOTTER * last.seconds)
        yield replace(case, plan=(hotter,), compared=hotter.repeats)


def _divergence(session: Session, case: Case) -> Divergence | None:
    script, limits, runner = _script(session, case), session.limits, session.runner
    if case.reference != COLD:  # It is an engine of the baseline.
        builds = Comparison(Side(runner, case.reference), Side(runner, case.engine), limits)
        # Between two builds of a higher tier, that tier's own state is just what is compared.
        care = Care(more_seconds=0, varies=case.engine == COLD)
        difference = builds.ask(script, care).difference
        blame, sides = _BLAME_BY_TIER[case.engine], (case.reference, case.engine)
        return Divergence(blame, difference, *sides, introduced=True) if difference else None
    with ExitStack() as stack:
        if not case.is_on_baseline:
            runner = stack.enter_context(Runner(replace(runner.abilities, baseline=None)))
        engines = runner.abilities.choose([COLD, WARM, case.engine])
        result = judge(runner, script, engines, limits, type_cache=0, final=False)
        if case.death and not result.divergence:
            result = rare_crash(runner, script, limits, result, [case.engine]) or result
    return result.divergence


def _script(session: Session, case: Case) -> Script:
    return session.script(case.plan, plain=True, compared=case.compared)


def extract(session: Session, confirmed: Confirmed, choices: Choices) -> Extracted | None:
    """Return None if the test turns out to differ only in what tiers may differ in."""
    case, divergence = confirmed.case, confirmed.divergence
    in_runner = decode(_script(session, case).source or b"")
    suspect = Suspect(
        0, 0, in_runner, (f"test:{case.test}",), divergence.blame, f"test {case.test}"
    )
    # A reduction compares with `cold`, so it cannot keep a difference between two higher tiers.
    is_reducible = tier_of(case.reference) == COLD and not is_virtual(divergence.tested)
    recipe = session.recipe(case.reference, case.plan) if is_reducible else None
    choices = choices if case.is_on_baseline else replace(choices, baseline=None)
    try:
        done = _minimized(session, recipe, divergence, choices) if recipe else None
    except InconclusiveError:
        return None
    if recipe and done and done.reproducer and _is_the_same_bug(done, divergence):
        cause = done.cause or Cause(suspect.signature)
        reproducer, files = _portable(session, done.reproducer)
        found = replace(suspect, source=recipe), done.divergence, cause, reproducer
        return Extracted(Finding(*found, minimized=True, introduced=done.introduced), files)
    stage = Stage(
        comparison_for(session.runner, divergence, session.limits), _script(session, case)
    )
    text = with_header(stage, divergence, _IN_ITS_RUNNER.format(ascii(case.test)) + in_runner)
    reproducer = Reproducer(text, divergence.difference.expected, divergence.difference.actual)
    cause = Cause(f"{divergence.blame} {divergence.kind} {suspect.signature}")
    return Extracted(Finding(suspect, divergence, cause, reproducer, False, divergence.introduced))


def _minimized(
    session: Session, recipe: str, divergence: Divergence, choices: Choices
) -> Minimization | None:
    """Return None if the difference does not show outside the test runner.

    Raises InconclusiveError if it shows there, and proves to be one that tiers may have.
    """
    with tempfile.TemporaryDirectory() as folder:
        for name in _STOOD_IN_FOR:
            Path(folder, f"{name}.py").write_text(text_of("bare_pytest"), "utf-8")
        given = Input.of_source(recipe, Path(folder))
        heated = replace(choices, engines=NATIVE, stress=True)
        try:
            return minimize_script(given, heated, _MINIMIZING_SECONDS)
        except InconclusiveError:
            # A recipe that fails alike everywhere is inconclusive too, and excuses nothing.
            if divergence.reference == COLD and divergence.kind not in (Kind.CRASH, Kind.HANG):
                script, sides = replace(given.script, cwd=folder), (COLD, divergence.tested)
                if not same(*(session.runner.run(name, script, Limits()) for name in sides)):
                    raise
        except InputError:
            pass
    return None


def _is_the_same_bug(done: Minimization, divergence: Divergence) -> bool:
    """An introduced difference must not be reduced to an old one.

    A crash is the exception: its reproducer is short enough to show that the baseline was lucky.
    """
    if done.divergence.blame is Blame.NONE:  # the test crashes on one tier only
        return False
    is_crash = divergence.kind is Kind.CRASH and done.divergence.kind is Kind.CRASH
    return not divergence.introduced or bool(done.introduced) or is_crash


def _portable(session: Session, reproducer: Reproducer) -> tuple[Reproducer, dict[str, Path]]:
    """With what it still takes from the suite's folders, such as an extension module."""
    home, runner = session.suite.home, session.runner
    if str(home) not in reproducer.text:
        return reproducer, {}
    script = runner.alone("repro.py", encode(reproducer.text))
    notes = Side(runner, COLD, (("imports",),)).run(script, Limits(confined=True)).notes
    used = [Path(note[1]) for note in notes if note[0] == "file"]
    files = {
        f"needs/{p.relative_to(home)}": p for p in used if p.is_relative_to(home) and p.is_file()
    }
    names = [path.name for path in files.values() if path.suffix != ".py"] or ["its modules"]
    head, end, code = reproducer.text.replace(str(home), "needs").rpartition("# ///\n")
    return replace(
        reproducer, text=head + end + _NEEDS_FILES.format(ascii(names)[1:-1]) + code
    ), files
