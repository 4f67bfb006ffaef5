"""Collects what the programs of one batch have reached, in the process that has run them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from weakref import WeakKeyDictionary

from fuzzvm.campaign.guide.coverage import Coverage
from fuzzvm.campaign.guide.focus import Focus
from fuzzvm.campaign.guide.orders import Feedback, Order
from fuzzvm.campaign.guide.programs import Candidate
from fuzzvm.campaign.needs import Needs
from fuzzvm.causes import Suspect
from fuzzvm.generate.requests import Aim
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import WARM
from fuzzvm.worker.protocol import Ending, Inquiry, Limits, Outcome, Program

_LONGEST_PARENT = 3000  # characters; mutants of longer programs would slow the campaign down
_FOCUSED = 4
_FOLLOWED = 24  # in most programs an instruction stands where its exits cannot be counted
_CATALOGUES: WeakKeyDictionary[Runner, dict[str, list[str]]] = WeakKeyDictionary()

Row = Mapping[str, Outcome]


class Collector:
    def __init__(self, order: Order, focus: Focus) -> None:
        self._focus = focus
        self.feedback = Feedback()
        self._order = order
        self._reached: Counter[str] = Counter()

    def add(self, candidate: Candidate, row: Row, suspects: Sequence[Suspect]) -> None:
        feedback, outcomes = self.feedback, [*row.values()]
        features = {*" ".join([outcome.reached for outcome in outcomes]).split()}
        finished = outcomes[0].ending is Ending.FINISHED and outcomes[0].exception is None
        self._reached.update(features)
        self._reached.update(["program:run", f"origin:{candidate.origin}"])
        self._reached["program:finished"] += finished
        in_focus = self._focus.reached_by(features)
        self._reached.update(f"focus:{name}" for name in in_focus)
        if not (grown := candidate.grown):
            return
        needed = [needs.tags for each in suspects if (needs := Needs.parse(each.signature))]
        for tags in filter(grown.tags.issuperset, self._order.avoided):
            feedback.runs[tags] += 1
            feedback.hits[tags] += any(tags <= each for each in needed)
        if suspects or not finished:
            return
        if len(grown.source) <= _LONGEST_PARENT:
            for feature in sorted(features.difference(feedback.firsts)):
                if not feature.startswith("op:"):
                    feedback.firsts[feature] = grown
            for way in sorted((name, each) for name, own in in_focus.items() for each in own):
                if candidate.is_focused_mutant and not way[1].startswith("miss:"):
                    continue  # or the first one's offspring would crowd out all other ways there
                kept = [*feedback.focused.get(way, ()), grown]
                feedback.focused[way] = sorted(kept, key=lambda each: len(each.source))[:_FOCUSED]
        assumed = [Aim(path, key) for each in outcomes for _, path, key in each.assumptions]
        if assumed:
            feedback.assumptions.append((grown, tuple(assumed)))

    def least_compared(self, programs: Sequence[tuple[Candidate, Row]], count: int) -> list[int]:
        """The places of those whose tags and specializations have run on the VM least often."""
        earlier, now = self._order.compared, self.feedback.compared
        traits = {
            at: [*candidate.tags, *(row[WARM].reached.split() if WARM in row else ())]
            for at, (candidate, row) in enumerate(programs)
        }

        def novelty(at: int) -> float:
            weights = [1 / (1 + earlier.get(each, 0) + now[each]) for each in traits[at]]
            return sum(weights) / len(programs[at][0].source)

        shortlist = sorted(traits, key=novelty, reverse=True)[: 4 * count]
        chosen: list[int] = []
        while shortlist and len(chosen) < count:
            chosen.append(best := max(shortlist, key=novelty))
            shortlist.remove(best)
            now.update(traits[best])
        return chosen

    def least_followed(self, rows: Mapping[int, Row], most: int) -> list[int]:
        """Those that reach a specialization or micro-op that few steady programs have had."""
        earlier, now, chosen = self._order.compared, self.feedback.compared, list[int]()
        for at, row in rows.items():
            reached = " ".join([outcome.reached for outcome in row.values()]).split()
            traits = {f"steady:{each}" for each in reached if each.startswith(("hit:", "uop:"))}
            if len(chosen) < most and any(earlier.get(t, 0) + now[t] < _FOLLOWED for t in traits):
                chosen.append(at)
                now.update(traits)
        return chosen

    def coverage(self, runner: Runner, engines: Sequence[str]) -> Coverage:
        """With a count of 0 for all else that these engines could have reached."""
        catalogues = _CATALOGUES.setdefault(runner, {})
        for name in engines:
            if name not in catalogues:
                question = Program("", 0, inquiry=Inquiry.CATALOGUE)
                catalogues[name] = runner.run(name, question, Limits()).reached.split()
        known = [feature for name in engines for feature in catalogues[name]]
        known += [f"focus:{name}" for name in self._focus.features]
        return Coverage({**dict.fromkeys(known, 0), **_of_known_kinds(self._reached, known)})


def _of_known_kinds(reached: Mapping[str, int], known: Sequence[str]) -> dict[str, int]:
    """Without the whole list of a kind, those reached would pass for all that there are."""
    kinds = ("program:", "origin:", *{feature[: feature.index(":") + 1] for feature in known})
    return {feature: count for feature, count in reached.items() if feature.startswith(kinds)}
