"""One task of the search: play the cases of some programs, and sort those that fail."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fuzzvm import deopts
from fuzzvm.campaign.coverage import Coverage, coverage_of
from fuzzvm.campaign.examples import Examples
from fuzzvm.campaign.marked import marks_of
from fuzzvm.campaign.plan import Plan
from fuzzvm.causes import Rejection, Suspect
from fuzzvm.causes.regions import Region
from fuzzvm.causes.stock_form import stock_form
from fuzzvm.causes.triage import Discovery, Failure, Failures, Triage, failures_among
from fuzzvm.generate import printing
from fuzzvm.generate.case import Case, coordinates
from fuzzvm.generate.programs import example
from fuzzvm.patch.lines import Line
from fuzzvm.targets import Runner
from fuzzvm.worker.protocol import Inquiry

_REACH_INTERVAL = 11  # reading what a case has reached costs more than the case
INVESTIGATIONS = 4  # in one task, so that the first are reported while the rest wait
_NOT_ALONE = "it differed among other cases, and does not when it is played alone"


class Item(NamedTuple):
    number: int
    """The number of a program."""
    position: int
    """Its place in the sweep, or beyond its end."""


@dataclass(frozen=True)
class Order:
    """Programs to search, or earlier failures to look into, the most promising first."""

    items: tuple[Item, ...] = ()
    failures: tuple[Failure, ...] = ()
    regions: tuple[Region, ...] = ()
    """All that are known so far."""
    unseen: frozenset[str] = frozenset()
    """The keys of the corpus's regions that no case has fallen into yet."""
    is_red: bool = False
    """Whether this is a review that has an introduced finding already."""
    wants_old: bool = False
    """Whether the baseline's own bugs are to be looked into."""
    wants_sources: bool = False
    wants_lines: bool = False
    """Whether some of the patch's changed lines have yet to run."""


@dataclass
class Batch:
    """What came of an order."""

    items: tuple[Item, ...]
    cases: int = 0
    """How many values or changes were tried on warm code, on two engines or more."""
    unplayed: int = 0
    """How many cases tried nothing, since their setup or change raised or they were too slow."""
    engines: Counter[str] = field(default_factory=Counter)
    """How many programs each engine ran without abstaining."""
    suspects: list[Suspect] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    """Those that were hit, as they have grown."""
    hits: Mapping[str, int] = field(default_factory=dict)
    """By the key of the region."""
    rejections: list[Rejection] = field(default_factory=list)
    unsorted: list[Failure] = field(default_factory=list)
    """The failures that are in no region yet."""
    old: int = 0
    """How many cases differ on the baseline too."""
    deopt_totals: deopts.Totals = field(default_factory=deopts.Totals)
    coverage: Coverage = field(default_factory=Coverage)
    lines: set[Line] = field(default_factory=set)
    """The changed lines that compared cases were seen to run."""
    sorting_cpu_seconds: float = 0.0
    sources: tuple[str, ...] = ()
    """The example of each item, if the order asked for them."""


def search(runner: Runner, plan: Plan, order: Order) -> Batch:
    return _Search(runner, plan, order).run()


class _Search:
    def __init__(self, runner: Runner, plan: Plan, order: Order) -> None:
        self._runner, self._plan, self._order = runner, plan, order
        self._player, self._batch = plan.player(runner), Batch(order.items)
        regions = {each.key: each for each in order.regions}
        axes = plan.programs.sweep.axes
        self._triage = Triage(self._player, axes, regions, {*order.unseen}, order.is_red)
        self._reached: dict[int, set[str]] = {item.number: set() for item in order.items}
        self._compared: dict[int, list[Case]] = {item.number: [] for item in order.items}

    def run(self) -> Batch:
        plan, batch = self._plan, self._batch
        programs = {
            item.number: plan.programs.cases(plan.seed, *item) for item in self._order.items
        }
        chosen = {index: example(cases, index) for index, cases in programs.items()}
        failures = self._play(programs, chosen)
        if self._order.wants_lines:
            batch.lines = self._lines_run(chosen)

        examples = Examples(self._runner, plan, self._player, chosen)
        examples.run(
            for_the_vm=[each.number for each in batch.items if plan.programs.is_for_the_vm(*each)],
            swept={each.number for each in batch.items if plan.programs.block_at(each.position)},
        )
        batch.engines |= examples.engines
        batch.deopt_totals, batch.suspects = examples.totals, examples.suspects
        if len(plan.native_engines) < 2:
            batch.cases = examples.cases
        for index, features in examples.reached.items():
            self._reached[index] |= features
        batch.coverage = coverage_of(self._runner, plan, self._reached.values()) + examples.coverage
        if self._order.wants_sources:
            batch.sources = (
                *(printing.program(each, plan.stock_timing) for each in chosen.values()),
            )

        with self._sorting():
            self._sort([*self._order.failures, *failures.new, *examples.failures])
            self._sort_old(failures.old)
        return batch

    def _play(
        self, programs: Mapping[int, Sequence[Case]], examples: Mapping[int, Case]
    ) -> Failures:
        if len(self._player.engines) < 2:
            return Failures([], [])
        numbered = [(index, case) for index, cases in programs.items() for case in cases]
        # A seed may leave anything changed, so it comes last, and has the same past on each engine.
        numbered.sort(key=lambda each: bool(each[1].seed.name))
        inquiry = Inquiry.INSTRUCTIONS if self._plan.focus.wants_generic else Inquiry.REACH
        # The last engine runs a loop on each lower tier before its own, and again after a change.
        # Only probes come to its own tier alone.
        skimmed = {
            at
            for at, (index, case) in enumerate(numbered)
            if not (case.probes.expressions or case.seed.name or case is examples[index])
        }
        cases = [case for _, case in numbered]
        rows = self._player.play(cases, (), _REACH_INTERVAL, inquiry, skimmed)
        voters: dict[int, set[str]] = {index: set() for index in programs}
        for (index, case), row in zip(numbered, rows, strict=True):
            first = next(iter(row.values()))
            is_played = len(row) > 1 and not first.has_raised
            self._batch.cases += case.size * is_played
            self._batch.unplayed += not is_played
            if len(row) > 1:
                self._compared[index].append(case)
            for name, played in row.items():
                if not played.abstains:
                    voters[index].add(name)
                if played.reached:
                    self._reached[index].update(played.reached.split())
        self._batch.engines.update(name for each in voters.values() for name in each)
        with self._sorting():
            return failures_among(self._player, numbered, rows, self._triage.count_if_red)

    def _lines_run(self, examples: Mapping[int, Case]) -> set[Line]:
        """Play again, on the marked build, the blocks that are aimed and one case of each other."""
        plan, cases = self._plan, list[Case]()
        for number, position in self._order.items:
            block, compared = plan.programs.block_at(position), self._compared[number]
            is_aimed = block is not None and block.is_aimed
            cases += (each for each in compared if is_aimed or each is examples[number])
        scripts = [printing.fragments(each, plan.timing) for each in cases]
        return plan.patch.lines_behind(set[int]().union(*marks_of(self._runner, plan, scripts)))

    def _sort(self, failures: Sequence[Failure]) -> None:
        triage, batch, is_ordered = self._triage, self._batch, bool(self._order.failures)
        # In a red review they wait, so that the coordinator can choose which are worth the time.
        if triage.is_red and not is_ordered:
            batch.unsorted = [*failures]
        else:
            batch.unsorted = triage.sort(failures, INVESTIGATIONS * is_ordered)
        batch.suspects += [self._suspect(each) for each in triage.discoveries]
        batch.hits, batch.regions = triage.hits, [triage.regions[key] for key in triage.hits]
        for each in triage.unrepeatable:
            source = printing.program(each.case, self._plan.timing)
            blame, tags = each.mismatch.blame, _tags(each.case)
            name = f"{blame}: {' against '.join(each.mismatch.engines)}"
            suspect = Suspect(self._plan.seed, each.number, source, tags, blame, name)
            batch.rejections.append(Rejection(suspect, _NOT_ALONE))

    def _sort_old(self, failures: Sequence[Failure]) -> None:
        """Their regions are kept apart, so that an old bug never explains a patch's failure."""
        self._batch.old = len(failures)
        if self._order.wants_old:
            triage = Triage(self._player, self._triage.axes, {}, set(), keeps_old=True)
            triage.sort(failures, investigations=1)
            self._batch.suspects += [
                replace(self._suspect(e), is_old=True) for e in triage.discoveries
            ]

    def _suspect(self, discovery: Discovery) -> Suspect:
        region, (index, case, mismatch) = discovery
        source = stock_form(self._player, self._plan.stock_timing, case, mismatch)
        return Suspect(
            self._plan.seed, index, source, _tags(case), region.blame, region.key, region=region
        )

    @contextmanager
    def _sorting(self) -> Iterator[None]:
        """What runs inside counts as confirming."""
        started = time.process_time() + self._runner.cpu_seconds
        yield
        self._batch.sorting_cpu_seconds += time.process_time() + self._runner.cpu_seconds - started


def _tags(case: Case) -> tuple[str, ...]:
    return tuple(
        f"{name}:{each}" for name, own in coordinates(case).items() for each in sorted(own)
    )
