"""A suspect becomes a finding only if it repeats alone and its standalone reproducer works."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from fuzzvm import deopts
from fuzzvm.causes.conclusion import (
    cause_of,
    is_introduced,
    with_crash,
    with_lost_guard,
    with_releases,
    with_sites,
)
from fuzzvm.causes.known import Corpus
from fuzzvm.causes.likeness import has_same_conditions
from fuzzvm.causes.records import Cause, Finding, Rejection, Repeat, Suspect, signature_of_entry
from fuzzvm.causes.releases import Series
from fuzzvm.causes.stock_form import warmup_to_confirm
from fuzzvm.compare import (
    Blame,
    Comparison,
    Divergence,
    Kind,
    Result,
    Side,
    comparison_for,
    first_difference,
    judge,
    same,
    suspicion,
)
from fuzzvm.compare.judge import TYPE_CACHE_SECONDS, rare_crash
from fuzzvm.deopts import JitSignal
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce import Reduction, Reproducer, Stage, Step, budget_for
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

_CRASH_LAYOUTS = 6
_JIT_ROUNDS = 100, 1_000, 10_000, STOCK_WARMUP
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
            if repeat := self._as_repeat(cause := cause_of(reduction), settled):
                return repeat
            if finding := self._proved(reduction, cause):
                return finding
            drafts = [*dict.fromkeys([reduction.source, self._suspect.source])]
        # It takes the stock thresholds, or a step of the reduction has come to need the low ones.
        for text in drafts:
            source, divergence = self._at_stock_thresholds(text)
            if divergence is None:
                continue
            starts = [(source, self._stage(divergence))]
            if reduction := Reduction.start(self._parser, divergence, starts):
                self._reduce(reduction, [*Step])
                if repeat := self._as_repeat(cause := cause_of(reduction), settled):
                    return repeat
                if reproducer := reduction.reproducer():
                    return self._finding(divergence, cause, reproducer, reduction)
        return None

    def _as_repeat(self, cause: Cause, settled: Collection[str]) -> Repeat | None:
        """A presumption stands unless the experiments tell the two apart."""
        presumed = self._suspect.presumed
        if cause.signature in settled:
            return Repeat(self._suspect, cause.signature)
        if presumed and not cause.evidence.fault and has_same_conditions(cause, presumed):
            return Repeat(self._suspect, presumed)
        return None

    def as_it_is(self, cause: Cause) -> Finding | Rejection:
        """Prove the program without reducing it."""
        source, divergence = self._at_stock_thresholds(self._suspect.source)
        if divergence is None:
            return Rejection(self._suspect, self._judge(source).reason or _NOT_ALONE)
        return self._unreduced(divergence, source, cause)

    def _reduce(self, reduction: Reduction, steps: Sequence[Step]) -> None:
        budget = budget_for(reduction.source, reduction.predicate.divergence)
        reduction.run(steps=steps, most_runs=budget)

    def _proved(self, draft: Reduction, cause: Cause) -> Finding | None:
        """Return the finding, if the draft's best source fails in the same way with long loops."""
        source, divergence = self._at_stock_thresholds(draft.source)
        if divergence is None or divergence.blame is not self._suspect.blame:
            return None
        reproducer = make_reproducer(self._stage(divergence), self._parser, divergence, source)
        return self._finding(divergence, cause, reproducer, draft) if reproducer else None

    def _at_stock_thresholds(self, text: str) -> tuple[str, Divergence | None]:
        """Return the program with the shortest loops that show a divergence, and that divergence.

        Every later run pays for those loops, and builds differ a hundredfold in what they need.
        """
        blame = self._suspect.blame
        if blame is not Blame.JIT:
            source = _with_rounds(text, self._warmup)
            return source, self._judge(source).divergence
        names = self._runner.abilities.choose(NATIVE)
        for source in dict.fromkeys(_with_rounds(text, each) for each in _JIT_ROUNDS):
            program = replace(_PROGRAM, source=source)
            outcomes = self._outcomes(program, {name: name for name in names})
            if outcomes[names[0]].met_limit:  # an edit may have made a short loop quadratic
                return source, None
            if divergence := self._suspected(outcomes):
                if not self._is_clear(divergence, program, outcomes[divergence.reference]):
                    divergence = self._judge(source).divergence
                if divergence and divergence.introduced == self._should_be_introduced:
                    return source, divergence
        return source, self._judge(source).divergence

    def _is_clear(self, divergence: Divergence, program: Program, expected: Outcome) -> bool:
        """Return whether one run is enough to go on with, as the proof will repeat and vary it.

        `warm` may only have been lucky not to crash, and a baseline may have a bug of its own here.
        """
        if divergence.kind in (Kind.CRASH, Kind.HANG):
            return False
        if not divergence.introduced:
            return True
        control = of_baseline(JIT)
        return control in self._runner.abilities.engines and same(
            expected, self._runner.run(control, program, self._limits)
        )

    @property
    def _should_be_introduced(self) -> bool | None:
        return not self._suspect.is_old if self._runner.abilities.baseline else None

    def _outcomes(self, program: Program, engines: Mapping[str, str]) -> dict[str, Outcome]:
        """Return one outcome for each tier. `engines` says which engine runs it.

        A crash comes and goes with the heap's layout, so one that is expected gets several.
        """
        [row] = self._runner.run_batch([*engines.values()], [program], self._limits)
        outcomes = dict(zip(engines, row.values(), strict=True))
        tier = JIT if self._suspect.blame is Blame.JIT else WARM
        if self._has_crashed and tier in engines and not suspicion(outcomes):
            side = Side(self._runner, engines[tier])
            crash = Comparison(side, side, self._limits).find_crash(program, _CRASH_LAYOUTS)
            outcomes[tier] = crash or outcomes[tier]
        return outcomes

    @property
    def _has_crashed(self) -> bool:
        return self._suspect.region is not None and self._suspect.region.kind is Kind.CRASH

    def _suspected(self, outcomes: Mapping[str, Outcome]) -> Divergence | None:
        """Return the lowest difference among these outcomes, if it has the suspect's blame."""
        blame, reference, tested = suspicion(outcomes) or (None, "", "")
        if blame is not self._suspect.blame:
            return None
        difference = first_difference(outcomes[reference], outcomes[tested])
        assert difference is not None
        sides = reference, tested
        return Divergence(self._suspect.blame, difference, *sides, None, self._should_be_introduced)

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
        if isinstance(signal, JitSignal):  # which takes long to reduce, so it is proved first
            whole = self._unreduced(signal.divergence, source, Cause(suspect.signature))
            if isinstance(whole, Rejection) or not minimize:
                return whole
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
        lowered = {JIT: EAGER_JIT} if EAGER_JIT in abilities.engines else {}
        program = replace(_PROGRAM, source=suspect.source)
        outcomes = self._outcomes(program, {name: lowered.get(name, name) for name in names})
        divergence = self._suspected(outcomes)
        if divergence is None:
            return None
        stock = self._stage(divergence).comparison
        engine = lowered.get(divergence.tested, divergence.tested)

        def stage(*, shares_forks: bool) -> Stage:
            tested = Side(self._runner, engine, shares_forks=shares_forks)
            reference = tested.on(divergence.reference)
            witness = stock.witness and tested.on(stock.witness.engine)
            control = stock.control and tested.on(of_baseline(engine))
            return Stage(Comparison(reference, tested, self._limits, witness, control), _PROGRAM)

        # Candidates that share a process are far cheaper, but some bugs show only once in each.
        starts = [(suspect.source, stage(shares_forks=each)) for each in (True, False)]
        return Reduction.start(self._parser, divergence, starts)

    def _judge(self, source: str) -> Result:
        abilities, is_jit = self._runner.abilities, self._suspect.blame is Blame.JIT
        engines: Sequence[str] = [name for name in self._engines if name != JIT]
        if is_jit or len(engines) < 2:
            engines = abilities.choose(NATIVE if is_jit else [COLD, WARM, *engines])
        program, type_cache = replace(_PROGRAM, source=source), 0 if is_jit else TYPE_CACHE_SECONDS
        result = judge(
            self._runner, program, engines, self._limits, type_cache=type_cache, final=False
        )
        if self._has_crashed and result.divergence is None:
            return rare_crash(self._runner, program, self._limits, result, [WARM, JIT]) or result
        return result
