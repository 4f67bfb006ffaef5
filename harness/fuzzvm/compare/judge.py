"""Runs one subject alone on each engine, and believes a difference only when it repeats."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fuzzvm.compare.layouts import rare_crash
from fuzzvm.compare.outcomes import first_difference, same
from fuzzvm.compare.verdict import Blame, Kind, Result, Verdict
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import COLD, INTERRUPTED, JIT, NATIVE, UNCACHED, WARM, is_virtual
from fuzzvm.worker.protocol import Ending, Limits, Outcome, Program, Script

TYPE_CACHE_SECONDS = 2.0
"""What `uncached` may take when nothing points at the type cache. It is very slow."""

_HANG_FACTOR = 10  # an engine hangs if this many times another's CPU time is not enough
_MIN_REPEATS, _MAX_REPEATS = 3, 10
# Repeats beyond the minimum stop once they have used this much. A generated program gets less,
# as it is written to be deterministic and its reproducer is put to the test again.
_REPEAT_SECONDS = {Script: 2.0, Program: 0.1}


def suspicion(outcomes: Mapping[str, Outcome]) -> tuple[Blame, str, str] | None:
    """The blame, reference and suspect for the lowest layer at which outcomes differ."""
    for blame, reference, suspect in _pairs(outcomes):
        if not same(outcomes[reference], outcomes[suspect]):
            return blame, reference, suspect
    return None


def judge(
    runner: Runner,
    subject: Program | Script,
    engines: Sequence[str],
    limits: Limits,
    *,
    type_cache: bool = True,
) -> Result:
    """Give the verdict on `subject` at stock thresholds.

    `type_cache=False` saves the slow `uncached` run, unless the VM disagrees with `cold`.
    """
    result = _Trial(runner, subject, limits).decide(engines, type_cache)
    if (result.kind, result.blame) == (Kind.CRASH, Blame.JIT):  # `warm` may have been lucky
        return rare_crash(runner, subject, limits, result, [WARM]) or result
    return result


def has_say(name: str, outcome: Outcome) -> bool:
    """Only for an optimizing tier is slowness a symptom. The others are slow by nature."""
    return outcome.abstention is None and (name in (WARM, JIT) or not outcome.met_limit)


def _pairs(outcomes: Mapping[str, Outcome]) -> Iterator[tuple[Blame, str, str]]:
    voters = [name for name, outcome in outcomes.items() if has_say(name, outcome)]
    if UNCACHED in voters and COLD in voters:
        yield Blame.RUNTIME, UNCACHED, COLD
    native = [name for name in NATIVE if name in voters]
    for name in native[1:]:
        yield (Blame.JIT if name == JIT else Blame.SPECIALIZER), native[0], name
    references = native + [name for name in voters if is_virtual(name)]
    for name in references[1:]:
        if is_virtual(name):
            yield Blame.VM, references[0], name


class _Trial:
    def __init__(self, runner: Runner, subject: Program | Script, limits: Limits) -> None:
        self._runner = runner
        self._subject = subject
        self._limits = limits
        self._outcomes: dict[str, Outcome] = {}
        self._left_out: dict[str, str] = {}

    def decide(self, engines: Sequence[str], type_cache: bool) -> Result:
        outcomes = self._outcomes
        for name in engines:
            native = [each for other, each in outcomes.items() if other in NATIVE]
            if is_virtual(name) and native and all(each.met_limit for each in native):
                self._left_out[name] = "CPython itself meets a limit"
            else:
                outcomes[name] = self._run(name)
        if suspicion(outcomes):  # blame needs the layers below, chosen or not
            for name in self._runner.abilities.choose(None):
                if name in (COLD, WARM) and name not in outcomes:
                    outcomes[name] = self._run(name)
        self._allow_for_slowness()
        self._defeat_type_cache(type_cache)

        while suspected := suspicion(outcomes):
            result = self._confirm(*suspected)
            if result and result.verdict is Verdict.INCONCLUSIVE:
                return self._confirm_any_crash(besides=suspected) or result
            if result:
                return result
        return self._without_difference()

    def _run(self, name: str, salt: int = 0, seconds: float | None = None) -> Outcome:
        limits = self._limits if seconds is None else replace(self._limits, seconds=seconds)
        return self._runner.run(name, self._subject, limits, salt)

    def _allow_for_slowness(self) -> None:
        """Give a native engine more time if it ran out where another came close to doing so."""
        native = {name: self._outcomes[name] for name in NATIVE if name in self._outcomes}
        needed = [each.cpu_seconds for each in native.values() if not each.met_limit]
        seconds = _HANG_FACTOR * min(needed, default=0)
        if seconds > self._limits.seconds and any(each.met_limit for each in native.values()):
            self._limits = replace(self._limits, seconds=seconds)
            for name, outcome in native.items():
                if outcome.ending is Ending.TIME:
                    self._outcomes[name] = self._run(name)

    def _defeat_type_cache(self, always: bool) -> None:
        cold = self._outcomes.get(COLD)
        if cold is None or not has_say(COLD, cold):
            return
        doubted = any(
            is_virtual(name) and has_say(name, outcome) and not same(cold, outcome)
            for name, outcome in self._outcomes.items()
        )
        if not (always or doubted):
            return
        seconds = self._limits.seconds if doubted else min(TYPE_CACHE_SECONDS, self._limits.seconds)
        uncached = self._run(UNCACHED, seconds=seconds)
        if uncached.met_limit:
            self._left_out[UNCACHED] = "too slow, so a stale type cache is not ruled out"
        elif same(cold, uncached) or same(cold, self._run(INTERRUPTED)):
            self._outcomes[UNCACHED] = uncached
        else:
            self._left_out[UNCACHED] = "the program notices being interrupted"

    def _confirm(self, blame: Blame, reference: str, suspect: str) -> Result | None:
        """Repeat both sides under new salts. None means that the suspect has been set aside."""
        expected, actual = self._outcomes[reference], self._outcomes[suspect]
        difference = first_difference(expected, actual)
        assert difference is not None
        if expected.met_limit:
            return self._inconclusive(f"it meets the {expected.ending} on {reference}")
        if actual.ending is Ending.MEMORY and 4 * expected.peak_memory > self._limits.memory:
            return self._inconclusive(f"it comes close to the memory limit on {reference} too")

        crashed = actual.ending is Ending.CRASH and expected.ending is Ending.FINISHED
        repeated = False
        spent = 0.0
        for salt in range(1, _MAX_REPEATS + 1):
            again = self._run(reference, salt)
            # Whatever a program prints, it must not crash. So there, output need not be stable.
            drift = first_difference(expected, again)
            if drift and not (crashed and again.ending is Ending.FINISHED):
                if blame is Blame.VM and same(expected, self._run(reference)):
                    self._set_aside(suspect, "addresses, stack depth or collector timing show")
                    return None
                return self._inconclusive(
                    f"it is not deterministic: two runs on {reference} differ in {drift.place} "
                    f"({_clip(drift.expected)}, then {_clip(drift.actual)})"
                )
            spent += again.cpu_seconds
            if not (repeated and (crashed or difference.kind is Kind.HANG)):
                retry = self._run(suspect, salt)
                spent += retry.cpu_seconds
                if crashed:  # memory errors come and go with the heap's layout
                    repeated = retry.ending is Ending.CRASH
                elif not has_say(suspect, retry):
                    self._set_aside(suspect, retry.abstention or f"it meets the {retry.ending}")
                    return None
                elif same(expected, retry):
                    repeated = False
                    break
                else:
                    repeated = True
            if repeated and salt >= _MIN_REPEATS and spent > _REPEAT_SECONDS[type(self._subject)]:
                break
        if not repeated:
            return self._inconclusive(
                f"{suspect} differed from {reference} in {difference.place}, but not every time"
            )
        return replace(
            self._result(Verdict.DIVERGE),
            blame=blame,
            difference=difference,
            reference=reference,
            suspect=suspect,
        )

    def _confirm_any_crash(self, besides: tuple[Blame, str, str]) -> Result | None:
        """Unstable output at a lower layer must not hide a crash at a higher one."""
        for pair in list(_pairs(self._outcomes)):
            endings = [self._outcomes[name].ending for name in pair[1:]]
            if pair != besides and endings == [Ending.FINISHED, Ending.CRASH]:
                return self._confirm(*pair)
        return None

    def _set_aside(self, name: str, reason: str) -> None:
        self._outcomes[name] = replace(self._outcomes[name], abstention=reason)

    def _without_difference(self) -> Result:
        """Agreement takes two engines that saw the program to its end."""
        outcomes = {name: each for name, each in self._outcomes.items() if name != UNCACHED}
        limited = [name for name, each in outcomes.items() if name in NATIVE and each.met_limit]
        if limited:
            ending = outcomes[limited[0]].ending
            return self._inconclusive(f"it meets the {ending} on {', '.join(limited)}")
        if sum(has_say(name, outcome) for name, outcome in outcomes.items()) < 2:
            return self._inconclusive("fewer than two engines have a say")
        return self._result(Verdict.AGREE)

    def _inconclusive(self, reason: str) -> Result:
        return replace(self._result(Verdict.INCONCLUSIVE), reason=reason)

    def _result(self, verdict: Verdict) -> Result:
        left_out = dict(self._left_out)
        for name, outcome in self._outcomes.items():
            if outcome.abstention is not None:
                left_out[name] = f"abstains: {outcome.abstention}"
            elif is_virtual(name) and outcome.met_limit:
                left_out[name] = f"abstains: it meets the {outcome.ending}"
        names = [name for name in self._runner.abilities.engines if name in self._outcomes]
        outcomes = {name: self._outcomes[name] for name in names if name not in left_out}
        return Result(verdict, outcomes, left_out=left_out)


def _clip(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."
