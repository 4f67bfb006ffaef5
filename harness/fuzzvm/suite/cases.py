"""Makes sure of a test that has differed, and takes it out of its suite."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from fuzzvm.causes import Cause, Finding, Suspect
from fuzzvm.causes.diagnosis import InconclusiveError
from fuzzvm.causes.minimizer import Minimization, minimize_script
from fuzzvm.compare import Divergence, Side, comparison_for, judge, same
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import decode, encode
from fuzzvm.reduce import Reproducer, Stage
from fuzzvm.reduce.passes.reducer import halvings
from fuzzvm.reduce.reproducer import with_header
from fuzzvm.suite.parts import Case
from fuzzvm.suite.sessions import Session, Step
from fuzzvm.targets.engines import BASELINE, COLD, NATIVE, WARM, is_virtual
from fuzzvm.worker.protocol import Limits, Script
from fuzzvm.worker.snippets import text_of

_HOTTER = 8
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


def confirm(session: Session, case: Case, seconds: float) -> Confirmed | None:
    """None if it varies on the reference side, or does not differ again.

    For that many seconds, the earlier tests that it does not need are dropped.
    """
    runner, deadline = session.runner, time.monotonic() + seconds
    reference, tested = (BASELINE, COLD) if case.engine == BASELINE else (COLD, case.engine)

    def differs(variant: Case) -> bool:
        script = _script(session, variant)
        return not same(*(runner.run(name, script, session.limits) for name in (reference, tested)))

    if alone := next(filter(differs, _alone(case)), None):
        case = alone
    elif len(case.plan) == 1 or not differs(case) or _varies(session, case, reference):
        return None
    for size in halvings(len(case.plan) - 1) if len(case.plan) > 1 else ():
        for start in reversed(range(0, len(case.plan) - 1, size)):
            *earlier, last = case.plan
            fewer = replace(case, plan=(*earlier[:start], *earlier[start + size :], last))
            if time.monotonic() < deadline and differs(fewer):
                case = fewer
    engines = runner.abilities.choose([COLD, WARM, tested])
    found = judge(
        runner, _script(session, case), engines, session.limits, type_cache=0, final=False
    )
    return Confirmed(case, found.divergence) if found.divergence else None


def _alone(case: Case) -> Iterator[Case]:
    """Often the earlier tests have only made the code hot, which more repeats can do as well."""
    last = case.plan[-1]
    yield replace(case, plan=(last,))
    if len(case.plan) > 1 and case.compared == last.repeats > 1:
        repeats = _HOTTER * last.repeats
        hotter = Step(last.test, repeats, _HOTTER * last.seconds)
        yield replace(case, plan=(hotter,), compared=repeats)


def _script(session: Session, case: Case) -> Script:
    script = session.script(case.plan, plain=True, compared=case.compared)
    return replace(script, include=session.include)


def _varies(session: Session, case: Case, reference: str) -> bool:
    script = _script(session, case)
    return not same(
        *(session.runner.run(reference, script, session.limits, salt) for salt in (0, 1))
    )


def extract(session: Session, confirmed: Confirmed, choices: Choices) -> Extracted | None:
    """None if it turns out to differ only in what tiers may differ in."""
    case, divergence = confirmed.case, confirmed.divergence
    in_runner = decode(_script(session, case).source or b"")
    suspect = Suspect(
        0, 0, in_runner, (f"test:{case.test}",), divergence.blame, f"test {case.test}"
    )
    recipe = None if is_virtual(divergence.suspect) else session.recipe(case.plan)
    try:
        done = _minimized(recipe, choices) if recipe else None
    except InconclusiveError:
        return None
    except InputError:  # it does not show without its runner
        done = None
    if recipe and done and done.reproducer:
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


def _minimized(recipe: str, choices: Choices) -> Minimization:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pytest.py").write_text(text_of("bare_pytest"), "utf-8")
        given = Input.of_source(recipe, Path(folder))
        heated = replace(choices, engines=NATIVE, stress=True)
        return minimize_script(given, heated, _MINIMIZING_SECONDS)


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
