"""Runs one script or program on every engine, and confirms the lowest difference."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fuzzvm.compare.comparison import HANG_FACTOR, Answer, Care, Comparison, Subject
from fuzzvm.compare.noise import Noise
from fuzzvm.compare.outcomes import first_difference, place_name, same
from fuzzvm.compare.sides import Side
from fuzzvm.compare.verdict import Blame, Difference, Divergence, Kind, Result, Verdict
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import (
    BASELINE,
    COLD,
    INTERRUPTED,
    JIT,
    NATIVE,
    UNCACHED,
    WARM,
    is_virtual,
    of_baseline,
)
from fuzzvm.worker.protocol import Ending, Limits, Outcome

TYPE_CACHE_SECONDS = 2.0
"""The time limit of `uncached`, which is very slow, when nothing points at the type cache."""

_BEFORE_A_PROOF = Care(repeats=2, more_seconds=0)
_VM_SECONDS, _VM_SLOWDOWN = 2.0, 30
"""A hurried VM engine gets this long, and this many times what the script takes on CPython."""
_RARE_CRASH_LAYOUTS, _OLD_CRASH_LAYOUTS = 16, 96


def suspicion(outcomes: Mapping[str, Outcome]) -> tuple[Blame, str, str] | None:
    """Return the blame and the two engines of the lowest layer at which outcomes differ."""
    for blame, reference, tested in _pairs(outcomes):
        if not same(outcomes[reference], outcomes[tested]):
            return blame, reference, tested
    return None


def judge(
    runner: Runner,
    subject: Subject,
    engines: Sequence[str],
    limits: Limits,
    *,
    type_cache: float = TYPE_CACHE_SECONDS,
    final: bool = True,
    hurries_vm: bool = False,
    first: Mapping[str, Outcome] | None = None,
) -> Result:
    """Return the verdict on a script or program.

    `uncached` gets `type_cache` seconds, or the whole limit if the VM disagrees with `cold`. A
    verdict that is not `final` gets fewer repeats, since the proof of a reproducer is still to
    come. With `hurries_vm`, the VM gets time in proportion to CPython's and not the whole limit.
    `first` holds any runs that have been made already.
    """
    judgement = _Judgement(runner, subject, limits, Care() if final else _BEFORE_A_PROOF, first)
    result = judgement.decide(engines, type_cache, hurries_vm)
    if (result.kind, result.blame) == (Kind.CRASH, Blame.JIT):  # `warm` may have been lucky
        return rare_crash(runner, subject, limits, result, [WARM]) or result
    return result


def rare_crash(
    runner: Runner, subject: Subject, limits: Limits, result: Result, engines: Sequence[str]
) -> Result | None:
    """Try these engines in more heap layouts. If one crashes, return `result` with that crash."""
    cold = result.outcomes.get(COLD)
    if cold is None or cold.ending is not Ending.FINISHED:
        return None
    for engine in [name for name in engines if name in result.outcomes]:
        comparison = Comparison(Side(runner, COLD), Side(runner, engine), limits)
        if crash := comparison.find_crash(subject, _RARE_CRASH_LAYOUTS):
            blame = Blame.JIT if engine == JIT else Blame.SPECIALIZER
            outcomes, difference = {**result.outcomes, engine: crash}, first_difference(cold, crash)
            found = Result(
                Verdict.DIVERGE, outcomes, blame, difference, COLD, engine, None, result.left_out
            )
            if runner.abilities.baseline:
                before = replace(comparison, tested=Side(runner, of_baseline(engine)))
                is_new = not before.find_crash(subject, _OLD_CRASH_LAYOUTS)
                return replace(found, introduced=is_new)
            return found
    return None


def comparison_for(runner: Runner, divergence: Divergence, limits: Limits) -> Comparison:
    """Return the comparison that tells whether another program has the same blame.

    A layer is to blame only if the layers below it are right, so one of those is the witness.
    """
    reference = Side(runner, divergence.reference)
    witness = reference.on(WARM) if divergence.blame is Blame.JIT else None
    if divergence.blame is Blame.VM and COLD in runner.abilities.engines:
        witness = reference.on(COLD)
    tested = reference.on(divergence.tested)
    control = _control(divergence.reference, tested) if divergence.introduced else None
    return Comparison(reference, tested, limits, witness, control)


def _control(reference: str, tested: Side) -> Side | None:
    """Return the same engine on the baseline.

    There is none if the baseline is the reference already, or if the tested engine is not
    CPython's.
    """
    is_plain = reference != BASELINE and tested.engine in NATIVE
    return tested.on(of_baseline(tested.engine)) if is_plain else None


def is_compared(name: str, outcome: Outcome) -> bool:
    """Return whether an engine's outcome is compared.

    It is not if the engine abstained. Meeting a limit is a symptom only for `warm` and `jit`.
    """
    return outcome.abstention is None and (name in (WARM, JIT) or not outcome.met_limit)


def _pairs(outcomes: Mapping[str, Outcome]) -> Iterator[tuple[Blame, str, str]]:
    compared = [name for name, outcome in outcomes.items() if is_compared(name, outcome)]
    if UNCACHED in compared and COLD in compared:
        yield Blame.RUNTIME, UNCACHED, COLD
    if BASELINE in compared and COLD in outcomes and not outcomes[COLD].abstention:
        yield Blame.RUNTIME, BASELINE, COLD
    native = [name for name in NATIVE if name in compared]
    for name in native[1:]:
        yield (Blame.JIT if name == JIT else Blame.SPECIALIZER), native[0], name
    references = native + [name for name in compared if is_virtual(name)]
    for name in references[1:]:
        if is_virtual(name):
            yield Blame.VM, references[0], name


class _Judgement:
    """The runs and comparisons that lead to one verdict."""

    def __init__(
        self,
        runner: Runner,
        subject: Subject,
        limits: Limits,
        care: Care,
        first: Mapping[str, Outcome] | None,
    ) -> None:
        self._care = care
        self._runner = runner
        self._subject = subject
        self._limits = limits
        self._outcomes = dict(first or {})
        self._left_out: dict[str, str] = {}
        self._noise: dict[str, Noise] = {}  # by reference
        self._answers: dict[tuple[str, str], Answer] = {}

    def decide(self, engines: Sequence[str], type_cache: float, hurries_vm: bool) -> Result:
        outcomes = self._outcomes
        self._run_once([name for name in engines if not is_virtual(name)])
        if self._runner.abilities.compares_builds:
            self._run_once([COLD, BASELINE])
        self._run_the_layers_below()
        self._allow_for_slowness()
        answers = (self._ask(*pair).difference for pair in self._differing_pairs())
        known = next(filter(None, answers), None)
        self._run_the_vm([*filter(is_virtual, engines)], known, hurries_vm)
        self._run_the_layers_below()
        self._defeat_type_cache(type_cache, may_trust_vm=known is None)

        # What is unclear at a lower layer must not hide a clear difference at a higher one.
        doubt = old = None
        for blame, reference, tested in [*_pairs(outcomes)]:
            if same(outcomes[reference], outcomes[tested]):
                continue
            answer = self._ask(reference, tested)
            if answer.verdict is Verdict.DIVERGE and not (doubt and blame is Blame.VM):
                if self._runner.abilities.baseline is None:
                    return self._diverged(blame, reference, tested, answer)
                if new := self._beyond_the_baseline(reference, tested, answer):
                    return replace(self._diverged(blame, reference, tested, new), introduced=True)
                old = old or (blame, reference, tested, answer)  # which may not be all
            elif answer.actual.abstention:
                outcomes[tested] = answer.actual
            else:
                doubt = doubt or answer.reason
        if old:
            return replace(self._diverged(*old), introduced=False)
        return self._result(Verdict.INCONCLUSIVE, doubt) if doubt else self._without_difference()

    def _diverged(self, blame: Blame, reference: str, tested: str, answer: Answer) -> Result:
        self._outcomes = {name: answer.noise.hide(each) for name, each in self._outcomes.items()}
        self._outcomes |= {reference: answer.expected, tested: answer.actual}
        found = replace(self._result(Verdict.DIVERGE), blame=blame, difference=answer.difference)
        return replace(found, reference=reference, tested=tested)

    def _beyond_the_baseline(self, reference: str, tested: str, answer: Answer) -> Answer | None:
        """Return the difference that the baseline's own engine does not make, if there is one."""
        if reference == BASELINE:
            return answer
        side = Side(self._runner, tested)
        if (control := _control(reference, side)) is None:
            return None
        comparison = Comparison(side.on(reference), side, self._limits, control=control)
        answer = comparison.ask(self._subject, self._care)
        return answer if answer.difference else None

    def _ask(self, reference: str, tested: str) -> Answer:
        """Compare two engines, once. Pairs with the same reference share its noise."""
        runner, outcomes, pair = self._runner, self._outcomes, (reference, tested)
        if pair not in self._answers:
            noise = self._noise.setdefault(reference, Noise(outcomes[reference]))
            comparison = Comparison(Side(runner, reference), Side(runner, tested), self._limits)
            known = outcomes[reference] if reference == BASELINE else noise
            self._answers[pair] = comparison.ask(self._subject, self._care, known, outcomes[tested])
        return self._answers[pair]

    def _run(self, name: str, seconds: float | None = None) -> Outcome:
        limits = self._limits if seconds is None else replace(self._limits, seconds=seconds)
        return self._runner.run(name, self._subject, limits)

    def _run_once(self, names: Sequence[str]) -> None:
        self._outcomes |= {name: self._run(name) for name in names if name not in self._outcomes}

    def _differing_pairs(self) -> list[tuple[str, str]]:
        pairs = (pair for _, *pair in _pairs(self._outcomes))
        return [(a, b) for a, b in pairs if not same(self._outcomes[a], self._outcomes[b])]

    def _run_the_layers_below(self) -> None:
        """Blame needs them, whether they were chosen or not."""
        if self._differing_pairs():
            self._run_once(self._runner.abilities.choose([COLD, WARM]))

    def _run_the_vm(self, names: Sequence[str], known: Difference | None, hurries: bool) -> None:
        """Once CPython is `known` to differ from itself, the VM is only a brief third opinion."""
        native = [each for name, each in self._outcomes.items() if name in NATIVE]
        seconds, excuse = self._limits.seconds, None
        if native and all(each.met_limit for each in native):
            excuse = "CPython itself meets a limit"
        elif known and known.kind in (Kind.CRASH, Kind.HANG):
            excuse = "CPython itself crashes or hangs"
        elif native and hurries:
            allowance = 0 if known else _VM_SLOWDOWN * min(each.cpu_seconds for each in native)
            seconds = min(seconds, _VM_SECONDS + allowance)
        for name in names:
            if excuse:
                self._left_out[name] = excuse
                continue
            self._outcomes[name] = outcome = self._run(name, seconds)
            if outcome.ending is Ending.TIME and seconds < self._limits.seconds:
                excuse = f"{name} needs more than {seconds:.0f} s, which --timeout would allow it"
                self._left_out[name] = excuse
                del self._outcomes[name]

    def _allow_for_slowness(self) -> None:
        """Give a native engine more time if it ran out where another came close to doing so."""
        native = {name: self._outcomes[name] for name in NATIVE if name in self._outcomes}
        needed = [each.cpu_seconds for each in native.values() if not each.met_limit]
        seconds = HANG_FACTOR * min(needed, default=0)
        if seconds > self._limits.seconds and any(each.met_limit for each in native.values()):
            self._limits = replace(self._limits, seconds=seconds)
            for name, outcome in native.items():
                if outcome.ending is Ending.TIME:
                    self._outcomes[name] = self._run(name)

    def _defeat_type_cache(self, seconds: float, *, may_trust_vm: bool) -> None:
        cold = self._outcomes.get(COLD)
        if cold is None or not is_compared(COLD, cold):
            return
        if may_trust_vm and any(map(self._differs, filter(is_virtual, self._outcomes))):
            seconds = self._limits.seconds
        if not seconds:
            return
        if reason := self._runner.abilities.missing.get(UNCACHED):
            self._left_out[UNCACHED] = reason
            return
        self._outcomes[UNCACHED] = self._run(UNCACHED, seconds=min(seconds, self._limits.seconds))
        if self._outcomes[UNCACHED].met_limit:
            self._left_out[UNCACHED] = "too slow, so a stale type cache is not ruled out"
        elif not self._differs(UNCACHED):
            self._outcomes[UNCACHED] = cold  # noise is far cheaper to learn on `cold`
        else:
            self._outcomes[INTERRUPTED] = control = self._run(INTERRUPTED)
            if control.met_limit or self._differs(INTERRUPTED):
                self._left_out[UNCACHED] = "the program notices being interrupted"
            del self._outcomes[INTERRUPTED]
        if UNCACHED in self._left_out:
            del self._outcomes[UNCACHED]

    def _differs(self, name: str) -> bool:
        """Return whether this engine differs from `cold` in more than noise."""
        return (
            is_compared(name, self._outcomes[name]) and self._ask(COLD, name).difference is not None
        )

    def _without_difference(self) -> Result:
        """Return `agree` if two engines ran the program to its end, and else `inconclusive`."""
        outcomes = {
            name: each for name, each in self._outcomes.items() if name not in (UNCACHED, BASELINE)
        }
        limited = [name for name, each in outcomes.items() if name in NATIVE and each.met_limit]
        if limited:
            ending = outcomes[limited[0]].ending
            return self._result(
                Verdict.INCONCLUSIVE, f"it meets the {ending} on {', '.join(limited)}"
            )
        if sum(is_compared(name, outcome) for name, outcome in outcomes.items()) < 2:
            return self._result(Verdict.INCONCLUSIVE, "fewer than two engines could be compared")
        return self._result(Verdict.AGREE)

    def _result(self, verdict: Verdict, reason: str | None = None) -> Result:
        left_out = dict(self._left_out)
        for name, outcome in self._outcomes.items():
            if outcome.abstention is not None:
                left_out[name] = f"abstains: {outcome.abstention}"
            elif is_virtual(name) and outcome.met_limit:
                left_out[name] = f"abstains: it meets the {outcome.ending}"
        names = [name for name in self._runner.abilities.engines if name in self._outcomes]
        outcomes = {name: self._outcomes[name] for name in names if name not in left_out}
        places = [place for each in self._noise.values() for place in each.places]
        noise = tuple(map(place_name, sorted(set(places))))
        return Result(verdict, outcomes, reason=reason, left_out=left_out, noise=noise)
