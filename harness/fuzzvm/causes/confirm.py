"""A suspect becomes a finding only if it repeats alone and its standalone reproducer works."""

import re
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

from fuzzvm.causes.conclusion import cause_of, is_introduced, with_crash_and_releases, with_sites
from fuzzvm.causes.entries import WITNESSES
from fuzzvm.causes.records import Cause, Finding, Rejection, Repeat, Suspect, signature_of_entry
from fuzzvm.causes.stock_form import warmup_to_confirm
from fuzzvm.compare import (
    Blame,
    Divergence,
    Result,
    Side,
    comparison_for,
    deopts,
    first_difference,
    judge,
    suspicion,
)
from fuzzvm.compare.deopts.jit_signals import JitSignal
from fuzzvm.compare.judge import TYPE_CACHE_SECONDS
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce import Reduction, Stage, Step
from fuzzvm.reduce.predicate import seconds_after
from fuzzvm.reduce.reproducer import make_reproducer
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import BASELINE, COLD, EAGER_JIT, JIT, NATIVE, WARM, of_baseline
from fuzzvm.targets.proofs import (
    SEARCH_WARMUP,
    SIDE_EXIT_WARMUP,
    STEADY_WARMUP,
    STOCK_WARMUP,
)
from fuzzvm.worker.protocol import Limits, Program

_REDUCTION_SECONDS = 20.0
_PROVING_SECONDS = 10.0
_SLACK_SECONDS = 0.05
_PROGRAM = Program("", SEARCH_WARMUP)
_DEOPT_WARMUPS = SEARCH_WARMUP, SIDE_EXIT_WARMUP, STEADY_WARMUP, STOCK_WARMUP // 4, STOCK_WARMUP
_CHURNING_WARMUP = 5 * STOCK_WARMUP  # each new executor takes a warm-up of its own
_NOT_ALONE = "it does not repeat alone at stock thresholds"
_NOT_STANDALONE = "it does not show in a standalone script"


def confirm(
    runner: Runner,
    suspect: Suspect,
    engines: Sequence[str],
    limits: Limits,
    *,
    minimize: bool = True,
    settled: Collection[str] = (),
) -> Finding | Repeat | Rejection:
    """`settled` holds the signatures for which no more reproducers are wanted."""
    entry = suspect.region.entry if suspect.region else None
    if entry and signature_of_entry(entry) in settled:
        return Repeat(suspect, signature_of_entry(entry))
    with Parser(runner.target) as parser:
        case = _Case(runner, parser, suspect, engines, replace(limits, confined=True))
        if deopts.is_deopt(suspect.signature):
            result: Finding | Repeat | Rejection = case.as_deopt(minimize)
        elif entry:
            result = case.as_it_is(Cause(signature_of_entry(entry), entry=entry))
        else:
            result = (minimize and case.minimized(settled)) or case.as_it_is(
                Cause(suspect.signature)
            )
    if isinstance(result, Finding):
        return replace(
            result, introduced=is_introduced(runner, result.divergence, result.reproducer)
        )
    return result


def _with_rounds(source: str, rounds: int) -> str:
    return re.sub(r"\bWARMUP\b", str(rounds), source)


class _Case:
    def __init__(
        self,
        runner: Runner,
        parser: Parser,
        suspect: Suspect,
        engines: Sequence[str],
        limits: Limits,
    ) -> None:
        self._runner, self._parser, self._suspect = runner, parser, suspect
        self._engines, self._limits = engines, limits
        self._warmup = warmup_to_confirm(suspect.blame)

    def minimized(self, settled: Collection[str]) -> Finding | Repeat | None:
        """Long loops and `uncached` are slow, so the verdict waits until the program is short."""
        deadline = time.monotonic() + _REDUCTION_SECONDS
        drafts, cause = [self._suspect.source], None
        if draft := self._start_with_short_loops():
            draft.run(deadline, [Step.PRUNE, Step.SHRINK, Step.RENAME])
            if (cause := cause_of(draft)).signature in settled:
                return Repeat(self._suspect, cause.signature)
            drafts = draft.retreats

        for text in drafts:
            source = _with_rounds(text, self._warmup)
            is_late = time.monotonic() > deadline + _REDUCTION_SECONDS
            if text is not drafts[-1] and (is_late or self._is_slow(source)):
                continue
            if (divergence := self._judge(source).divergence) is None:
                continue
            if reduction := Reduction.start(
                self._parser, divergence, [(source, self._stage(divergence))]
            ):
                is_short = (
                    len(drafts) > 1
                    and text is drafts[0]
                    and divergence.blame is self._suspect.blame
                )
                reduction.run(deadline + _REDUCTION_SECONDS, [Step.POLISH] if is_short else [*Step])
                if reproducer := reduction.reproducer(time.monotonic() + _PROVING_SECONDS):
                    cause = cause if cause and is_short else cause_of(reduction)
                    reproducer = with_sites(reduction, cause, reproducer)
                    cause = with_crash_and_releases(reduction, cause, divergence, reproducer)
                    return Finding(self._suspect, divergence, cause, reproducer, minimized=True)
        return None

    def as_it_is(self, cause: Cause) -> Finding | Rejection:
        """Prove the program without reducing it."""
        source = _with_rounds(self._suspect.source, self._warmup)
        # The proof is to follow, and an entry that fails here has said which layer is to blame.
        if cause.entry and (divergence := self._in_one_run(source)):
            return self._unreduced(divergence, source, cause)
        result = self._judge(source)
        if result.divergence is None:
            return Rejection(self._suspect, result.reason or _NOT_ALONE)
        return self._unreduced(result.divergence, source, cause)

    def _in_one_run(self, source: str) -> Divergence | None:
        blame = self._suspect.blame
        if blame not in (Blame.SPECIALIZER, Blame.JIT):
            return None
        sides = COLD, WITNESSES[blame][1]
        program = replace(_PROGRAM, source=source)
        difference = first_difference(*(self._runner.run(e, program, self._limits) for e in sides))
        return Divergence(blame, difference, *sides) if difference else None

    def as_deopt(self, minimize: bool) -> Finding | Rejection:
        """The signal names the cause already, so only the program is left to reduce."""
        suspect = self._suspect
        if not (found := self._with_signal(suspect.source)):
            return Rejection(suspect, _NOT_ALONE)
        source, signal = found
        if minimize and (draft := self._shrunk_on_eager_jit(signal)):
            source, signal = self._with_signal(draft) or found
        divergence = signal.divergence
        starts = [(source, self._stage(divergence))] * minimize
        if reduction := Reduction.start(self._parser, divergence, starts):
            reduction.run(time.monotonic() + _REDUCTION_SECONDS)
            if reproducer := reduction.reproducer():
                cause = Cause(suspect.signature)
                return Finding(suspect, divergence, cause, reproducer, minimized=True)
        return self._unreduced(divergence, source, Cause(suspect.signature))

    def _with_signal(self, text: str) -> tuple[str, deopts.AnySignal] | None:
        """With the shortest loops that show it. Longer ones cost time, and can blur it."""
        warmups = [each for each in _DEOPT_WARMUPS if each <= self._warmup]
        if deopts.SignalKind.CHURN in self._suspect.signature.split():
            warmups.append(_CHURNING_WARMUP)
        for warmup in warmups:
            source = _with_rounds(text, warmup)
            program, name = replace(_PROGRAM, source=source), self._suspect.signature
            if signal := deopts.find_signal(self._runner, program, self._limits, name):
                return source, signal
        return None

    def _shrunk_on_eager_jit(self, signal: deopts.AnySignal) -> str | None:
        if not isinstance(signal, JitSignal) or EAGER_JIT not in self._runner.abilities.engines:
            return None
        stage = replace(self._stage(signal.divergence), template=Program("", STEADY_WARMUP))
        start = self._suspect.source, stage.testing(stage.side(EAGER_JIT))
        if draft := Reduction.start(self._parser, signal.divergence, [start]):
            draft.run(time.monotonic() + _REDUCTION_SECONDS, [Step.PRUNE, Step.SHRINK])
            return draft.source
        return None

    def _unreduced(self, divergence: Divergence, source: str, cause: Cause) -> Finding | Rejection:
        reproducer = make_reproducer(self._stage(divergence), self._parser, divergence, source)
        if reproducer is None:
            return Rejection(self._suspect, _NOT_STANDALONE)
        return Finding(self._suspect, divergence, cause, reproducer, minimized=False)

    def _stage(self, divergence: Divergence) -> Stage:
        return Stage(comparison_for(self._runner, divergence, self._limits), _PROGRAM)

    def _start_with_short_loops(self) -> Reduction | None:
        """As the search ran it, if one run on each native engine bears the suspicion out."""
        suspect, abilities = self._suspect, self._runner.abilities
        names = abilities.choose(NATIVE if suspect.blame is Blame.JIT else [COLD, WARM])
        names += (BASELINE,) * abilities.compares_builds
        sides = {name: Side(self._runner, name, shares_forks=True) for name in names}
        if JIT in sides and EAGER_JIT in abilities.engines:
            sides[JIT] = sides[JIT].on(EAGER_JIT)
        program = replace(_PROGRAM, source=suspect.source)
        [row] = self._runner.run_batch([s.engine for s in sides.values()], [program], self._limits)
        outcomes = dict(zip(sides, row.values(), strict=True))
        blame, reference, tested = suspicion(outcomes) or (None, "", "")
        if blame is not suspect.blame:
            return None
        difference = first_difference(outcomes[reference], outcomes[tested])
        assert difference is not None
        is_new = abilities.baseline and not suspect.is_old
        divergence = Divergence(suspect.blame, difference, reference, tested, None, bool(is_new))
        comparison = replace(
            self._stage(divergence).comparison, reference=sides[reference], tested=sides[tested]
        )
        if comparison.control:
            control = sides[tested].on(of_baseline(sides[tested].engine))
            comparison = replace(comparison, control=control)
        stage = Stage(comparison, _PROGRAM)
        return Reduction.start(self._parser, divergence, [(suspect.source, stage)])

    def _is_slow(self, source: str) -> bool:
        """An edit that cost nothing while loops were short may have made a draft quadratic."""
        limits = replace(self._limits, seconds=self._usual_seconds)
        return self._runner.run(self._lowest, replace(_PROGRAM, source=source), limits).met_limit

    @property
    def _lowest(self) -> str:
        """The engine whose time is the program's own."""
        return BASELINE if self._runner.abilities.compares_builds else COLD

    @cached_property
    def _usual_seconds(self) -> float:
        program = Program(self._suspect.source, self._warmup)
        whole = self._runner.run(self._lowest, program, self._limits)
        return min(self._limits.seconds / 2, _SLACK_SECONDS + seconds_after(whole.cpu_seconds))

    def _judge(self, source: str) -> Result:
        abilities, is_jit = self._runner.abilities, self._suspect.blame is Blame.JIT
        engines: Sequence[str] = [name for name in self._engines if name != JIT]
        if is_jit or len(engines) < 2:
            engines = abilities.choose(NATIVE if is_jit else [COLD, WARM, *engines])
        program, type_cache = replace(_PROGRAM, source=source), 0 if is_jit else TYPE_CACHE_SECONDS
        return judge(
            self._runner, program, engines, self._limits, type_cache=type_cache, final=False
        )
