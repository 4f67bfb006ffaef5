"""A suspect becomes a finding only if it repeats alone and its standalone reproducer works."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from fuzzvm.causes.conclusion import (
    cause_of,
    is_introduced,
    with_crash,
    with_lost_guard,
    with_releases,
    with_sites,
)
from fuzzvm.causes.known import Corpus
from fuzzvm.causes.records import Cause, Finding, Rejection, Repeat, Suspect, signature_of_entry
from fuzzvm.causes.releases import Series
from fuzzvm.causes.stock_form import warmup_to_confirm
from fuzzvm.compare import (
    Blame,
    Divergence,
    Kind,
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
from fuzzvm.reduce import Reduction, Reproducer, Stage, Step, budget_for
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
from fuzzvm.worker.protocol import Limits, Outcome, Program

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
    corpus: Corpus | None = None,
) -> Finding | Repeat | Rejection:
    """Reduce, name and prove a suspect, and look its cause up in the corpus.

    `settled` holds the signatures for which no more reproducers are wanted. If the suspect's region
    has an entry, that entry must have been seen to fail on this build: see `Corpus.vetted`.
    """
    entry = suspect.region.entry if suspect.region else None
    if entry and signature_of_entry(entry) in settled:
        return Repeat(suspect, signature_of_entry(entry))
    with Parser(runner.target) as parser:
        limits = replace(limits, confined=True)
        work = _Confirmation(runner, parser, suspect, engines, limits, corpus or Corpus())
        if deopts.is_deopt(suspect.signature):
            return work.as_deopt(minimize)
        if entry:
            return work.as_it_is(Cause(signature_of_entry(entry), entry=entry))
        return (minimize and work.minimized(settled)) or work.as_it_is(Cause(suspect.signature))


def _with_rounds(source: str, rounds: int) -> str:
    return re.sub(r"\bWARMUP\b", str(rounds), source)


class _Confirmation:
    def __init__(
        self,
        runner: Runner,
        parser: Parser,
        suspect: Suspect,
        engines: Sequence[str],
        limits: Limits,
        corpus: Corpus,
    ) -> None:
        self._runner, self._parser, self._suspect = runner, parser, suspect
        self._engines, self._limits, self._corpus = engines, limits, corpus
        self._warmup = warmup_to_confirm(suspect.blame)

    def minimized(self, settled: Collection[str]) -> Finding | Repeat | None:
        """Reduce and name the program with the search's short loops. Prove it with long ones."""
        drafts = [self._suspect.source]
        if reduction := self._start_with_short_loops():
            self._reduce(reduction, [Step.PRUNE, Step.SHRINK, Step.RENAME])
            if (cause := cause_of(reduction)).signature in settled:
                return Repeat(self._suspect, cause.signature)
            if finding := self._proved(reduction, cause):
                return finding
            drafts = reduction.retreats
        # It takes the stock thresholds, or a step of the reduction has come to need the low ones.
        for text in drafts:
            source = _with_rounds(text, self._warmup)
            if text is not drafts[-1] and self._is_slow(source):
                continue
            if (divergence := self._judge(source).divergence) is None:
                continue
            starts = [(source, self._stage(divergence))]
            if reduction := Reduction.start(self._parser, divergence, starts):
                self._reduce(reduction, [*Step])
                if (cause := cause_of(reduction)).signature in settled:
                    return Repeat(self._suspect, cause.signature)
                if reproducer := reduction.reproducer():
                    return self._finding(divergence, cause, reproducer, reduction)
        return None

    def as_it_is(self, cause: Cause) -> Finding | Rejection:
        """Prove the program without reducing it."""
        source = _with_rounds(self._suspect.source, self._warmup)
        if cause.entry and (divergence := self._in_one_run(source)):
            return self._unreduced(divergence, source, cause)
        result = self._judge(source)
        if result.divergence is None:
            return Rejection(self._suspect, result.reason or _NOT_ALONE)
        return self._unreduced(result.divergence, source, cause)

    def _reduce(self, reduction: Reduction, steps: Sequence[Step]) -> None:
        budget = budget_for(reduction.source, reduction.predicate.divergence)
        reduction.run(steps=steps, most_calls=budget)

    def _proved(self, draft: Reduction, cause: Cause) -> Finding | None:
        """Return the finding, if the draft's best source fails in the same way with long loops."""
        source = _with_rounds(draft.source, self._warmup)
        if self._is_slow(source):
            return None
        divergence = self._in_one_run(source) if self._suspect.blame is Blame.JIT else None
        divergence = divergence or self._judge(source).divergence
        if divergence is None or divergence.blame is not self._suspect.blame:
            return None
        reproducer = make_reproducer(self._stage(divergence), self._parser, divergence, source)
        return self._finding(divergence, cause, reproducer, draft) if reproducer else None

    def _in_one_run(self, source: str) -> Divergence | None:
        """Return a divergence with the suspect's blame, unless it takes a full verdict to tell.

        A reproducer's proof repeats and varies the runs in any case. It does not show that a lower
        tier was only lucky not to crash, nor what a baseline does.
        """
        blame, program = self._suspect.blame, replace(_PROGRAM, source=source)
        if blame not in (Blame.SPECIALIZER, Blame.JIT) or self._runner.abilities.baseline:
            return None
        names = self._runner.abilities.choose(NATIVE if blame is Blame.JIT else [COLD, WARM])
        outcomes = {name: self._runner.run(name, program, self._limits) for name in names}
        divergence = self._suspected(outcomes)
        return divergence if divergence and divergence.kind not in (Kind.CRASH, Kind.HANG) else None

    def _suspected(self, outcomes: Mapping[str, Outcome]) -> Divergence | None:
        """Return the lowest difference among these outcomes, if it has the suspect's blame."""
        blame, reference, tested = suspicion(outcomes) or (None, "", "")
        if blame is not self._suspect.blame:
            return None
        difference = first_difference(outcomes[reference], outcomes[tested])
        assert difference is not None
        is_new = not self._suspect.is_old if self._runner.abilities.baseline else None
        return Divergence(self._suspect.blame, difference, reference, tested, None, is_new)

    def _finding(
        self,
        divergence: Divergence,
        cause: Cause,
        reproducer: Reproducer,
        reduction: Reduction | None = None,
    ) -> Finding:
        """Look a proved cause up. What only a bug report needs is gathered only for news."""
        suspect, stage = self._suspect, self._stage(divergence)
        introduced = is_introduced(self._runner, divergence, reproducer)
        if reduction and not introduced:  # another release of the series can rule an entry out
            cause = with_releases(stage, cause, divergence, reproducer, Series.OWN)
        if not (cause.entry or introduced):
            regions = [suspect.region] if suspect.region else []
            cause = self._corpus.labelled(self._runner, cause, regions)
        if reduction and not cause.entry and introduced is not False:
            reproducer = with_sites(stage, cause, reproducer)
            cause = with_crash(stage, with_lost_guard(reduction, cause), divergence, reproducer)
            if not introduced:
                cause = with_releases(stage, cause, divergence, reproducer, Series.OTHERS)
        return Finding(suspect, divergence, cause, reproducer, reduction is not None, introduced)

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
            self._reduce(reduction, [*Step])
            if reproducer := reduction.reproducer():
                return self._finding(divergence, Cause(suspect.signature), reproducer, reduction)
        return self._unreduced(divergence, source, Cause(suspect.signature))

    def _with_signal(self, text: str) -> tuple[str, deopts.AnySignal] | None:
        """Find the signal with the shortest loops that show it, as longer ones can blur it."""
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
            self._reduce(draft, [Step.PRUNE, Step.SHRINK])
            return draft.source
        return None

    def _unreduced(self, divergence: Divergence, source: str, cause: Cause) -> Finding | Rejection:
        reproducer = make_reproducer(self._stage(divergence), self._parser, divergence, source)
        if reproducer is None:
            return Rejection(self._suspect, _NOT_STANDALONE)
        return self._finding(divergence, cause, reproducer)

    def _stage(self, divergence: Divergence) -> Stage:
        return Stage(comparison_for(self._runner, divergence, self._limits), _PROGRAM)

    def _start_with_short_loops(self) -> Reduction | None:
        """Start a reduction at the search's thresholds, if the program fails at those."""
        suspect, abilities = self._suspect, self._runner.abilities
        names = abilities.choose(NATIVE if suspect.blame is Blame.JIT else [COLD, WARM])
        names += (BASELINE,) * abilities.compares_builds
        sides = {name: Side(self._runner, name, shares_forks=True) for name in names}
        if JIT in sides and EAGER_JIT in abilities.engines:
            sides[JIT] = sides[JIT].on(EAGER_JIT)
        program = replace(_PROGRAM, source=suspect.source)
        [row] = self._runner.run_batch([s.engine for s in sides.values()], [program], self._limits)
        divergence = self._suspected(dict(zip(sides, row.values(), strict=True)))
        if divergence is None:
            return None
        reference, tested = divergence.reference, divergence.suspect
        comparison = replace(
            self._stage(divergence).comparison, reference=sides[reference], tested=sides[tested]
        )
        if comparison.witness:
            comparison = replace(comparison, witness=sides[tested].on(comparison.witness.engine))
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
