"""Makes a program into a script for a bug report, and proves that the script works."""

import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from fuzzvm import deopts
from fuzzvm.compare import Blame, Care, Comparison, Divergence, Kind, Side
from fuzzvm.compare.outcomes import shown
from fuzzvm.compare.stock import as_stock
from fuzzvm.inputs import header
from fuzzvm.inputs.source import encode
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce.claims import claims
from fuzzvm.reduce.forms import CHECK, forms, prefixed, without_observe
from fuzzvm.reduce.handlers import without_stored_error
from fuzzvm.reduce.outside_access import OWN_FOLDER, outside_access
from fuzzvm.reduce.stage import Stage
from fuzzvm.targets import engines
from fuzzvm.targets.recipes import behavioural_flags
from fuzzvm.worker.protocol import Ending, Program

_ASSERTIONS_TRIED = 3
_PROOF = Care(repeats=1, more_seconds=0, layouts=32)
_HANG_SECONDS = 2.0
_SHORT = 30
RUNS = 20
"""How often a reproducer that may depend on chance is run, to say how dependable it is."""
# Stock runs have a random hash seed, and the right answer must not hang on it.
_ANY_HASH_SEED = (("PYTHONHASHSEED", "random"),)


@dataclass(frozen=True)
class Reproducer:
    text: str
    expected: str
    """What a correct Python does, in a line."""
    actual: str
    """What the target does, in a line."""
    sites: tuple[deopts.Site, ...] = ()
    """The sites at fault. They are unknown if CPython crashes before they can be read."""
    failures: int | None = None
    """In how many of `RUNS` runs it failed, if that was counted."""


def make_reproducer(
    stage: Stage, parser: Parser, divergence: Divergence, source: str, deadline: float = math.inf
) -> Reproducer | None:
    """Return the most readable form that fails with the bug and passes on the reference, if any.

    Past `deadline`, only the first form is tried.
    """
    is_program, source = isinstance(stage.template, Program), prefixed(stage.prelude, source)
    if not is_program and (source := harmless(stage, divergence, source) or "") == "":
        return None
    if divergence.signal:
        return _of_signal(stage, divergence.signal, source)
    aspect = divergence.difference.aspect
    if is_program and aspect != "observations":
        source = without_observe(source)
    proof = _Proof(stage, divergence)
    for form in forms(parser, source, aspect):
        text = with_header(stage, divergence, _spaced(form))
        for candidate, claim in proof.completions(text):
            if actual := proof.failure(candidate, asserts=bool(claim)):
                return Reproducer(candidate, claim or proof.expectation, actual)
        if time.monotonic() > deadline:
            break
    return None


def count_failures(
    stage: Stage, divergence: Divergence, reproducer: Reproducer, *, stops_at_a_pass: bool
) -> int:
    """Run a proved reproducer `RUNS` times as its header says, and return how often it fails."""
    found = header.parse(reproducer.text, "repro.py") or header.Header()
    stock = as_stock(stage.comparison.tested, (*found.env.items(),))
    limits = stage.comparison.limits
    if divergence.kind is Kind.HANG:
        limits = replace(limits, seconds=min(limits.seconds, _HANG_SECONDS))

    def fails() -> bool:
        outcome = stock.run(stock.runner.alone("repro.py", encode(reproducer.text)), limits)
        if divergence.kind is Kind.CRASH:
            return outcome.ending is Ending.CRASH
        return outcome.met_limit if divergence.kind is Kind.HANG else bool(outcome.status)

    results = (fails() for _ in range(RUNS))
    return sum(takewhile(bool, results) if stops_at_a_pass else results)


def harmless(stage: Stage, divergence: Divergence, source: str) -> str | None:
    """Return the script in a form that changes nothing outside its own temporary folder, if any.

    A script that was reduced unconfined is returned as it is if it has no such form.
    """
    comparison = stage.comparison
    if divergence.kind is Kind.HANG:  # both engines do the same until one is stuck
        comparison = replace(comparison, tested=comparison.reference)
    elif comparison.tested.engine == engines.STOCK:  # on which nothing can be watched
        watched = comparison.tested.on(engines.WARM)
        comparison = replace(comparison, reference=watched, tested=watched)
    for text in (source, prefixed(OWN_FOLDER, source)):
        script = replace(comparison.tested.runner.alone("repro.py", encode(text)), env=stage.env)
        if not outside_access(comparison, script, may_use_scratch=False):
            return text
    return None if comparison.limits.confined else source


def with_header(stage: Stage, divergence: Divergence, text: str) -> str:
    tested = stage.comparison.tested
    target = tested.runner.target
    switches = tested.runner.abilities.stock_switches(tested.engine)
    found = header.Header(
        blame=divergence.blame.layer,
        kind=divergence.kind,
        target=target.release,
        configure=None if target.is_fetched else " ".join(behavioural_flags(target.configure)),
        env=dict(target.env + switches + stage.env),
        options=target.options,
        stress=tested.engine == engines.JIT and _engine_of(tested) != engines.jit(),
    )
    return encode(header.attach(found, text)).decode(errors="replace")


def _of_signal(stage: Stage, signature: str, source: str) -> Reproducer | None:
    runner, limits = stage.comparison.tested.runner, stage.comparison.limits
    subject = stage.subject(source)
    signal = deopts.find_signal(runner, subject, limits, signature)
    if not signal or not (text := deopts.reproducer(runner, subject, signal, limits)):
        return None
    difference = signal.divergence.difference
    sites = (signal.site,) if isinstance(signal, deopts.Signal) else ()
    return Reproducer(text, difference.expected, difference.actual, sites)


class _Proof:
    """Runs would-be reproducers, each in a new process and alone in a folder."""

    def __init__(self, stage: Stage, divergence: Divergence) -> None:
        comparison, env = stage.comparison, stage.env
        one, other = (
            replace(each, switches=env) for each in (comparison.reference, comparison.tested)
        )
        self._on_engines = replace(comparison, reference=one, tested=other)
        self._kind, self._has_blame = divergence.kind, divergence.blame is not Blame.NONE
        reference = replace(comparison.reference, switches=_ANY_HASH_SEED)
        self._on_stock = Comparison(reference, as_stock(comparison.tested, env), comparison.limits)
        self._alone = comparison.tested.runner.alone
        self.expectation = "it exits with status 0" if self._has_blame else "it does not crash"

    def completions(self, form: str) -> Iterator[tuple[str, str]]:
        """Yield the form with each assertion that may work, and what that assertion claims."""
        check = CHECK.search(form)
        if check is None:
            yield form, ""
            return
        before, name, after = form[: check.start()], check[1], form[check.end() :]
        if self._kind in (Kind.CRASH, Kind.HANG):
            yield before + after.lstrip(), ""
            return
        found = islice(claims(self._on_engines, before, name, after), _ASSERTIONS_TRIED)
        for number, claim in enumerate(found):
            message = claim.subject if len(claim.subject) <= _SHORT else name
            text = f"{before}assert {claim.text}, {message}{after}"
            if number == 0:
                yield from without_stored_error(text, claim.text)
            yield text, claim.text

    def failure(self, text: str, *, asserts: bool) -> str | None:
        """Return how the script fails on the stock interpreter, if it passes on the reference."""
        script, comparison = self._alone("repro.py", encode(text)), self._on_stock
        if not self._has_blame:  # then there is nothing on which it must pass
            crash = comparison.find_crash(script, _PROOF.layouts)
            again = crash and comparison.find_crash(script, _PROOF.layouts)
            return f"it {shown(again, 'ending', 0)}" if again else None
        passed = comparison.run(comparison.reference, script)
        if passed.ending is not Ending.FINISHED or passed.status:
            return None
        first = comparison.find_crash(script, _PROOF.layouts) if self._kind is Kind.CRASH else None
        if self._kind is Kind.HANG:
            seconds = max(min(_HANG_SECONDS, comparison.limits.seconds), 10 * passed.cpu_seconds)
            comparison = comparison.within(seconds)
        care = replace(_PROOF, repeats_tested=self._kind is not Kind.HANG)
        answer = comparison.ask(script, care, passed, first)
        if answer.difference is None or answer.noise.moves_the_ending:
            return None
        failed = answer.actual
        if self._kind in (Kind.CRASH, Kind.HANG):
            how = "hangs" if failed.met_limit else shown(failed, "ending", 0)
            return f"it {how}" if answer.difference.kind is self._kind else None
        said = failed.exception or failed.stderr.decode(errors="replace")
        if (
            failed.ending is not Ending.FINISHED
            or not failed.status
            or (asserts and "AssertionError" not in said)
        ):
            return None
        errors = re.findall(r"^\w[\w.]*(?:[:(].*)?$", said, re.MULTILINE)
        return str(errors[-1]) if errors else f"it exits with status {failed.status}"


def _engine_of(side: Side) -> engines.Engine:
    return side.runner.abilities.engines[side.engine]


def _spaced(source: str) -> str:
    """Put a blank line after each top-level definition, and none between a class and its body."""
    if '"""' in source or "'''" in source:
        return source
    source = re.sub(r":\n\n+", ":\n", source)
    return re.sub(r"(?m)^((?:async def|def|class) .*\n(?:\n* .*\n)+)(?=\S)", "\\1\n", source)
