"""Makes suspects of the programs of one batch on which engines differ."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from fuzzvm.campaign.guide import Order
from fuzzvm.campaign.guide.programs import Candidate
from fuzzvm.campaign.trials import Trials
from fuzzvm.causes import Suspect
from fuzzvm.causes.signature import signature
from fuzzvm.compare import Blame, first_difference, same, suspicion
from fuzzvm.generate.layout import source
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import BASELINE, NATIVE, of_baseline
from fuzzvm.worker.protocol import Limits, Outcome, Program

OLD = "old "
"""Starts the provisional signature of a suspect that the baseline gets wrong too."""
_OLD_SUSPECTS = 2  # of a batch are looked into; the rest are only counted


@dataclass
class Sifter:
    runner: Runner
    order: Order
    seed: int
    limits: Limits
    minimize: bool
    variant: Callable[[str], str]
    """What searches under an engine's name."""

    def __post_init__(self) -> None:
        self.cpu_seconds = 0.0
        self.old = 0
        """How many programs have differed on the baseline in just the same way."""
        self._found = [*self.order.found]

    def suspects(
        self, candidate: Candidate, row: Mapping[str, Outcome], program: Program
    ) -> list[Suspect]:
        if not (suspected := suspicion(row)):
            return []
        blame, reference, engine = suspected
        if next(iter(row.values())).met_limit and reference != BASELINE:
            return []
        pair = self.variant(reference), self.variant(engine)
        trials = Trials(self.runner, blame, pair, program.warmup)
        if self.runner.abilities.baseline and engine in NATIVE and reference != BASELINE:
            trials.control = of_baseline(pair[1])
            # Behind the reference, so that a hang is cut short as it was on the target.
            [again] = self.runner.run_batch([pair[0], trials.control], [program], self.limits)
            if same(again[trials.control], row[engine]):
                return self._old(candidate, blame, replace(trials, label=OLD + blame, control=None))
        if reduced := self._reduced(candidate, blame, trials):
            return reduced
        # It is a script's mutant, differs only now and then, or has an old bug besides.
        difference = first_difference(row[reference], row[engine])
        assert difference is not None
        tags = () if candidate.grown else candidate.tags
        return [self.whole(candidate, blame, signature(blame, difference, tags))]

    def whole(self, candidate: Candidate, blame: Blame, name: str) -> Suspect:
        tags = *candidate.tags, f"origin:{candidate.origin}"
        return Suspect(self.seed, candidate.index, candidate.source, tags, blame, name)

    def _old(self, candidate: Candidate, blame: Blame, trials: Trials) -> list[Suspect]:
        """What a few of them need is enough to steer away from."""
        self.old += 1
        if self.old > _OLD_SUSPECTS or not self.order.has_time_for_old:
            return []
        return [replace(each, is_old=True) for each in self._reduced(candidate, blame, trials)]

    def _reduced(self, candidate: Candidate, blame: Blame, trials: Trials) -> list[Suspect]:
        if candidate.grown is None:
            return []
        suspects = []
        # Only a reduction shows that a suspect needs more than a stored cause does.
        found = [] if self.order.has_time and not self.cpu_seconds else self._found
        with self.timed():
            for needs, tree in trials.needs(candidate.grown.tree, found):
                self._found += [needs] * (needs not in self._found)
                text = source(tree) if self.minimize else candidate.source
                tags, name = (*needs.details, f"origin:{candidate.origin}"), needs.signature
                suspects.append(Suspect(self.seed, candidate.index, text, tags, blame, name))
        return suspects

    @contextmanager
    def timed(self) -> Iterator[None]:
        """What runs inside counts as settling."""
        started = self._clock()
        yield
        self.cpu_seconds += self._clock() - started

    def _clock(self) -> float:
        return time.process_time() + self.runner.cpu_seconds
