"""Says whether an input differs between two sides, whether it does so every time, and where.

Tiers may differ in time, memory, reference counts and the like, but real bugs show through those
too. So each of these topics is varied on the reference side. The output that varies with it is not
compared, and the rest is.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from fuzzvm.compare.noise import Noise
from fuzzvm.compare.outcomes import Place, difference_at, differing_places, first_difference, same
from fuzzvm.compare.sides import Side
from fuzzvm.compare.verdict import Difference, Verdict
from fuzzvm.targets import Target
from fuzzvm.targets.engines import BASELINE, EAGER_JIT, JIT, STOCK, VM_JIT
from fuzzvm.worker.protocol import Ending, Experiment, Limits, Outcome, Program, Script

Subject = Program | Script

HANG_FACTOR = 10
"""A side counts as hung if this many times the other side's CPU time is not enough for it."""

_SERVERS = 12  # for a line that moves
_TOPICS = "memory", "references", "identity", "recursion", "scheduling", "clock"
"""Modules of `worker.experiments`. Each can be varied up and down."""
_NO_COLLECTIONS = "collector", 0
_COLLECTOR_FACTORS = 0.3, 3
_REPEATS_IF_NOISY = 6  # a coin that has come up alike in every run must be rare


@dataclass(frozen=True)
class Care:
    """How much to spend on making sure of a difference."""

    repeats: int = 3
    more_seconds: float = 2.0
    """Further repeats are made until they have used this much CPU time, but at most `layouts`."""
    layouts: int = 10
    """A memory error comes and goes with the heap's layout, so a crash gets this many tries."""
    varies: bool = True
    """Whether to vary what tiers may differ in."""
    repeats_tested: bool = True


BRIEF = Care(repeats=1, more_seconds=0, varies=False, repeats_tested=False)
"""One repeat of the reference, for a difference that gets a closer look later."""


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    noise: Noise
    expected: Outcome
    actual: Outcome
    """This and `expected` have their noise hidden. If a repeat abstained, so does this outcome."""
    difference: Difference | None = None
    reason: str | None = None
    """Why the verdict is inconclusive."""


@dataclass(frozen=True)
class Comparison:
    """Two sides to compare: two engines of one build, or the same engine of two builds."""

    reference: Side
    tested: Side
    limits: Limits
    witness: Side | None = None
    """A tier between the two sides. It runs the reference's repeats, so it must agree with it."""
    control: Side | None = None
    """The tested engine on the baseline. What it gets wrong too is not compared."""

    def within(self, seconds: float) -> Self:
        return replace(self, limits=replace(self.limits, seconds=seconds))

    def under(self, *experiments: Experiment) -> Self:
        reference, tested = self.reference.under(*experiments), self.tested.under(*experiments)
        witness = self.witness and self.witness.under(*experiments)
        control = self.control and self.control.under(*experiments)
        return replace(self, reference=reference, tested=tested, witness=witness, control=control)

    def run(self, side: Side, subject: Subject, heap_seed: int = 0) -> Outcome:
        outcome = side.run(subject, self.limits, heap_seed)
        if self._is_one_build and not self.control:
            return outcome
        return _anonymous(outcome, side.build)

    def ask(
        self,
        subject: Subject,
        care: Care | None = None,
        expected: Outcome | Noise | None = None,
        actual: Outcome | None = None,
    ) -> Answer:
        """Return whether and where the two sides differ on a subject.

        To save runs, pass either side's first outcome, or the noise of an earlier answer.
        """
        care = care or Care()
        if isinstance(expected, Outcome) and (self.control or not self._is_one_build):
            expected = _anonymous(expected, self.reference.build)
            actual = actual and _anonymous(actual, self.tested.build)
        expected = expected or self.run(self.reference, subject)
        noise = expected if isinstance(expected, Noise) else Noise(expected)
        expected, actual = noise.expected, actual or self.run(self.tested, subject)
        if reason := expected.abstention or actual.abstention:
            return _answer(noise, actual, reason=reason)
        if expected.met_limit and (actual.met_limit or self._is_one_build):
            return _answer(noise, actual, reason=f"it meets the {expected.ending} on {self._name}")
        if self.control and self._is_old(self.control, subject, care, noise, actual):
            return _answer(noise, actual, reason="the baseline does so too")
        if expected.ending is not actual.ending:
            return self._ask_of_the_ending(subject, care, noise, actual)
        if care.varies and noise.differences(actual):
            needs = self._vary(subject, noise, actual)
            made = {name for name, *_ in self.tested.experiments}
            if needs := [each for each in needs if each[0] not in made]:
                return self.under(*needs).ask(subject, care)
        return self._ask_of_the_output(subject, care, noise, actual)

    def find_crash(self, subject: Subject, layouts: int) -> Outcome | None:
        """Return the tested side's first crash in other heap layouts, within about a time limit."""
        spent = 0.0
        for heap_seed in range(1, layouts + 1):
            outcome = self.run(self.tested, subject, heap_seed)
            if outcome.ending is Ending.CRASH:
                return outcome
            if (spent := spent + outcome.cpu_seconds) > max(self.limits.seconds, Limits.seconds):
                break
        return None

    @property
    def _is_one_build(self) -> bool:
        return self.reference.build.path == self.tested.build.path

    @property
    def _name(self) -> str:
        is_ours = self.reference.runner is self.tested.runner
        return self.reference.engine if is_ours else self.reference.build.release

    def _is_old(
        self, control: Side, subject: Subject, care: Care, noise: Noise, actual: Outcome
    ) -> bool:
        """Return whether the baseline makes the same mistakes, by learning them as if noise."""
        runs = 3 * care.layouts if actual.ending is Ending.CRASH else care.repeats
        for heap_seed in range(max(runs, 1)):
            before = self.run(control, subject, heap_seed)
            if (
                not heap_seed
                and noise.differences(before)
                and self._is_own(control, subject, before)
            ):
                return False
            if before.ending is not noise.expected.ending or before.abstention:
                return True
            noise.learn(before)
        return not noise.differences(actual)

    def _is_own(self, control: Side, subject: Subject, outcome: Outcome) -> bool:
        """Return whether the baseline does so on `cold` too, as if it lacks what a patch adds."""
        has_lower = control.engine != BASELINE and BASELINE in control.runner.abilities.engines
        return has_lower and same(self.run(control.on(BASELINE), subject), outcome)

    def _ask_of_the_ending(
        self, subject: Subject, care: Care, noise: Noise, actual: Outcome
    ) -> Answer:
        """Confirm a crash or a hang. That is wrong whatever is printed, so the output may vary."""
        expected = noise.expected
        if actual.ending is Ending.MEMORY and 4 * expected.peak_memory > self.limits.memory:
            reason = f"it comes close to the memory limit on {self._name} too"
            return _answer(noise, actual, reason=reason)
        for heap_seed in range(1, 1 + (1 if expected.met_limit else care.repeats)):
            again = self.run(self.witness or self.reference, subject, heap_seed)
            if again.ending is not expected.ending:
                return _answer(noise, actual, reason=self._drift(expected, again))
        if actual.ending is Ending.CRASH:
            repeats = self.find_crash(subject, care.layouts) is not None
        else:
            patient = self.within(max(self.limits.seconds, HANG_FACTOR * expected.cpu_seconds))
            retry = patient.run(self.tested, subject, 1) if care.repeats_tested else actual
            repeats = not (retry.abstention or same(expected, retry))
        if not repeats:
            return _answer(noise, actual, reason=self._not_every_time(expected, actual))
        return _answer(noise, actual, ("ending", 0))

    def _ask_of_the_output(
        self, subject: Subject, care: Care, noise: Noise, actual: Outcome
    ) -> Answer:
        """Confirm a difference in output by repeating both sides with other heap seeds."""
        retries: list[Outcome] = []
        spent = 0.0
        for heap_seed in range(1, max(care.layouts, care.repeats) + 1):
            wanted = _REPEATS_IF_NOISY if noise.places and care.repeats_tested else care.repeats
            if not noise.differences(actual) or (heap_seed > wanted and spent >= care.more_seconds):
                break
            again = self.run(self.witness or self.reference, subject, heap_seed)
            if again.ending is not Ending.FINISHED:
                return _answer(noise, actual, reason=self._drift(noise.expected, again))
            noise.learn(again)
            retry = self.run(self.tested, subject, heap_seed) if care.repeats_tested else actual
            if retry.abstention or retry.met_limit:
                reason = retry.abstention or f"it meets the {retry.ending}"
                return _answer(noise, replace(actual, abstention=reason), reason=reason)
            retries.append(retry)
            spent += again.cpu_seconds + retry.cpu_seconds

        places = noise.differences(actual)
        if not places:
            return _answer(noise, actual, reason=self.too_noisy(noise, actual))
        others = [set(noise.differences(retry)) for retry in retries]
        if noise.places:  # then only the very same place will do, since chance is about
            places = [place for place in places if all(place in each for each in others)]
        if not (places and all(others)):
            reason = self._not_every_time(noise.hide(noise.expected), noise.hide(actual))
            return _answer(noise, actual, reason=reason)
        return _answer(noise, actual, places[0])

    def _vary(self, subject: Subject, noise: Noise, actual: Outcome) -> list[Experiment]:
        """Vary each topic on the reference, and add the output that varies with it to `noise`.

        Three topics cannot be varied far enough, and can only be made the same on both sides.
        Return the experiments that do so. They may hide a bug, so they are returned only if the
        program looks at those topics.
        """
        collects = _NO_COLLECTIONS not in self.tested.experiments
        if collects and self.depends_on_the_collector(subject, noise.expected):
            return [_NO_COLLECTIONS]
        needs: list[Experiment] = []
        for up in (True, False):
            topics: list[Experiment] = [(topic, up) for topic in _TOPICS]
            runs = [self._elsewhere(up)._varied(subject, *topics, *[("state",)] * up)]
            if runs[0].ending is not Ending.FINISHED or runs[0].status != noise.expected.status:
                # One topic has cut the run short, before the others could show.
                runs = [self._varied(subject, each) for each in (*topics, ("state",))]
            for run in runs:
                needs += [note for note in run.notes if note == ("state",)]
                if run.ending is Ending.FINISHED:
                    noise.learn(run)
        # In a line that moves, a part can be alike in a few servers by chance.
        for server in range(2, _SERVERS):
            if {*noise.places}.isdisjoint(noise.differences(actual)):
                break
            if (run := self._elsewhere(server)._varied(subject)).ending is Ending.FINISHED:
                noise.learn(run)
        if self.tested.engine == STOCK or not noise.differences(actual):
            return []
        # A loop that frees what it makes starts no collection, but a compiler beside it does.
        run = self._varied(subject, ("scheduling", True, True)) if collects else noise.expected
        if run.ending is Ending.FINISHED:
            noise.learn(run)
        if isinstance(subject, Script) and subject.fresh:
            empty = replace(subject, source=b"", module=None)
            for _, loaded in self.run(self.tested.under(("modules",)), empty).notes:
                if (run := self._varied(subject, ("modules", loaded))).ending is Ending.FINISHED:
                    noise.learn(run)
        if self.tested.engine in (JIT, EAGER_JIT, VM_JIT):
            needs += self._for_constants(subject, noise, noise.differences(actual)[:1])
        return [*dict.fromkeys(needs)] if noise.differences(actual) else []

    def depends_on_the_collector(self, subject: Subject, expected: Outcome) -> bool:
        """Return whether the output moves when automatic collections come sooner or later.

        What a finalizer prints can then turn up at any place, and a mask that covered
        them all would hide everything else too.
        """
        others = Noise(expected)
        runs = [self._varied(subject, ("collector", factor)) for factor in _COLLECTOR_FACTORS]
        runs = [run for run in runs if run.ending is Ending.FINISHED and others.differences(run)]
        for up in (True, False) if runs else ():  # a time or an address moves in any case
            control = self._elsewhere(up)._varied(subject, ("clock", up))
            if control.ending is Ending.FINISHED:
                others.learn(control)
        return any(map(others.differences, runs))

    def _for_constants(
        self, subject: Subject, noise: Noise, places: Sequence[Place]
    ) -> list[Experiment]:
        """Return the experiment that drops executors, if constants' lifetimes explain `places`.

        They do if keeping constants alive changes the output there, and the calls that were added
        to keep them do not.
        """
        held = self._varied(subject, ("constants", "hold"))
        if {*places}.isdisjoint(noise.differences(held)):
            return []
        idle = Noise(self._varied(subject, ("constants", "idle")))
        if {*places}.isdisjoint(idle.differences(held)):
            return []
        return [("constants", "let go", tuple(sorted(n[1] for n in held.notes if n[0] == "hot")))]

    def _elsewhere(self, server: int) -> Self:
        """Return the comparison with the reference in another fork server.

        The forks of one server share most digits of each address, so those would not show as noise.
        """
        switches = *self.reference.switches, ("FUZZVM_SERVER", f"{server:d}")
        return replace(self, reference=replace(self.reference, switches=switches))

    def _varied(self, subject: Subject, *experiments: Experiment) -> Outcome:
        patient = self.within(self.limits.seconds + 0.5)  # for the experiments' own imports
        return patient.run(self.reference.under(*experiments), subject)

    def too_noisy(self, noise: Noise, actual: Outcome) -> str | None:
        """Return a reason if noise hides so much that agreement in the rest means nothing."""
        if not (noise.leaves_nothing or noise.explains_ending(actual)):
            return None
        place: Place = ("status", 0) if noise.explains_ending(actual) else noise.places[0]
        moving = difference_at(place, noise.expected, noise.hide(noise.expected))
        return (
            f"it is not deterministic: on {self._name} alone, {moving.place} varies "
            f"({_clip(moving.expected)}), and that leaves nothing to compare"
        )

    def _drift(self, expected: Outcome, again: Outcome) -> str:
        drift = difference_at(next(differing_places(expected, again)), expected, again)
        return (
            f"it is not deterministic: two runs on {self._name} differ in {drift.place} "
            f"({_clip(drift.expected)}, then {_clip(drift.actual)})"
        )

    def _not_every_time(self, expected: Outcome, actual: Outcome) -> str:
        difference = first_difference(expected, actual)
        assert difference is not None
        tested, place = self.tested.engine, difference.place
        return f"{tested} differed from {self._name} in {place}, but not every time"


def _anonymous(outcome: Outcome, build: Target) -> Outcome:
    """Return the outcome with placeholders for the build's paths and its version text."""
    names = {
        build.library: "LIBRARY",
        str(build.path): "EXECUTABLE",
        build.banner.removeprefix("Python "): "VERSION",
    }
    stdout, stderr, exception = outcome.stdout, outcome.stderr, outcome.exception
    for text, name in names.items():
        stdout, stderr = (
            each.replace(os.fsencode(text), name.encode()) for each in (stdout, stderr)
        )
        exception = exception and exception.replace(text, name)
    return replace(outcome, stdout=stdout, stderr=stderr, exception=exception)


def _answer(
    noise: Noise, actual: Outcome, place: Place | None = None, reason: str | None = None
) -> Answer:
    actual, expected = noise.hide(actual), noise.hide(noise.expected)
    if place:
        return Answer(
            Verdict.DIVERGE, noise, expected, actual, difference_at(place, expected, actual)
        )
    verdict = Verdict.INCONCLUSIVE if reason else Verdict.AGREE
    return Answer(verdict, noise, expected, actual, reason=reason)


def _clip(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."
