"""Draws the lessons of one batch, in the lane that has run it."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from weakref import WeakKeyDictionary

from fuzzvm.campaign.guide.cores import CHANGE, Comparison, Record, Records, contained, find_core
from fuzzvm.campaign.guide.coverage import Coverage
from fuzzvm.campaign.guide.orders import Lessons, Origin
from fuzzvm.campaign.guide.programs import Candidate
from fuzzvm.generate import Aim, Scenario
from fuzzvm.targets import Runner
from fuzzvm.worker.protocol import Ending, Inquiry, Limits, Outcome, Program

_LONGEST_PARENT = 2500  # characters; variants of longer programs would slow the campaign down
_CATALOGUES: WeakKeyDictionary[Runner, dict[str, list[str]]] = WeakKeyDictionary()


class Student:
    def __init__(self, records: Records) -> None:
        self.lessons = Lessons()
        self._records = records
        self._reached: Counter[str] = Counter()

    def study(self, candidate: Candidate, outcomes: Sequence[Outcome]) -> None:
        scenario, lessons = candidate.scenario, self.lessons
        features = {*" ".join([outcome.reached for outcome in outcomes]).split()}
        first = outcomes[0]
        finished = first.ending is Ending.FINISHED and first.exception is None
        self._reached.update(features)
        self._reached.update(["program:run", f"origin:{candidate.origin}"])
        self._reached["program:finished"] += finished
        lessons.runs.update(record.core for record in self._on_trial(candidate))
        if not finished or any(outcome.met_limit for outcome in outcomes):
            if candidate.origin is Origin.AIMED and (aim := _aim_of(scenario)):
                lessons.spoilers.append(aim)
            return
        if scenario.choices and len(scenario.source) <= _LONGEST_PARENT:
            for feature in sorted(features.difference(lessons.firsts)):
                lessons.firsts[feature] = scenario.choices
        if aims := tuple(Aim(*each) for outcome in outcomes for each in outcome.assumptions):
            lessons.assumptions.append((scenario.choices, aims))

    def sort(
        self, candidate: Candidate, symptom: str, comparison: Comparison, rng: random.Random
    ) -> tuple[str, Scenario] | None:
        """A suspect's provisional signature, and the scenario that is to stand for it."""
        scenario = candidate.scenario
        self.lessons.hits.update(r.core for r in self._on_trial(candidate) if r.fits(symptom))
        records = contained(self._records, scenario.choices)
        if alike := [record for record in records if record.explains(symptom)]:
            record = max(alike, key=lambda record: len(record.core.picks))
            # It may have that core and still another cause, but that is ever less likely.
            if rng.random() * (record.hits + 6) > 1:
                return record.core.signature, scenario
        if found := find_core(comparison, scenario):
            core, plainest = found
            self.lessons.cores.append((core, plainest.choices, candidate.origin))
            return core.signature, plainest
        return None

    def _on_trial(self, candidate: Candidate) -> list[Record]:
        records = contained(self._records, candidate.scenario.choices)
        fresh = candidate.origin is Origin.FRESH
        return [record for record in records if fresh or not record.core.is_guess]

    def coverage(self, runner: Runner, engines: Sequence[str]) -> Coverage:
        """With a count of 0 for all else that these engines could have reached."""
        catalogues = _CATALOGUES.setdefault(runner, {})
        for name in engines:
            if name not in catalogues:
                question = Program("", 0, inquiry=Inquiry.CATALOGUE)
                catalogues[name] = runner.run(name, question, Limits()).reached.split()
        known = [feature for name in engines for feature in catalogues[name]]
        return Coverage({**dict.fromkeys(known, 0), **_of_known_kinds(self._reached, known)})


def _of_known_kinds(reached: Mapping[str, int], known: Sequence[str]) -> dict[str, int]:
    """Without the whole list of a kind, those reached would pass for all that there are."""
    kinds = ("program:", "origin:", *{feature[: feature.index(":") + 1] for feature in known})
    return {feature: count for feature, count in reached.items() if feature.startswith(kinds)}


def _aim_of(scenario: Scenario) -> Aim | None:
    return Aim.named(dict(scenario.choices)[CHANGE])
