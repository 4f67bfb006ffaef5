"""A case: one run of a fresh copy of a hot loop, described by data alone.

Its *scenario* is the round that the loop repeats. The rest says which values warm the loop, which
follow, what changes, when, and how. `printing` turns a case into source.
"""

import re
from collections import defaultdict
from enum import IntEnum, StrEnum
from typing import NamedTuple

from fuzzvm.generate.catalogue.changes import (
    AFTER_THE_LOOP,
    C_CALL,
    Change,
    Delivery,
    Moment,
    Place,
)
from fuzzvm.generate.catalogue.contexts import (
    FOR_LOOP,
    INLINE,
    PLAIN_LAYOUT,
    Home,
    Layout,
    Loop,
    Route,
)
from fuzzvm.generate.catalogue.objects import Instance
from fuzzvm.generate.catalogue.operations import TRIGGER, Operation
from fuzzvm.generate.catalogue.values import LITERALS, PLAIN, Value

_DELICATE = re.compile(r"\b(gc|signal|_testcapi|tracemalloc)\.|setrecursionlimit")


class Phase(IntEnum):
    """The parts of a round, in their order."""

    PRIMING = 0
    """Lets the optimizer learn an operand's type."""
    OPERATION = 1
    QUESTION = 2
    """Relies on what the optimizer has come to believe."""


class Step(NamedTuple):
    operation: Operation
    operands: tuple[str, ...] = ()
    """The names of inputs, or of the results of earlier steps."""
    kinds: tuple[str, ...] = ()
    """The kinds of those operands while the loop warms."""
    result: str = "r"
    phase: Phase = Phase.OPERATION
    instructions: tuple[str, ...] = ()
    """What the operation is known to specialize to."""

    @property
    def label(self) -> str:
        form = "; ".join(map(str.strip, self.operation.form.splitlines()))
        return f"`{form}` on {', '.join(self.kinds)}" if self.kinds else f"`{form}`"


class Input(NamedTuple):
    name: str
    value: Value | Instance
    """What warms the loop."""
    home: Home = Home.LOCAL
    is_used_up: bool = False
    """Whether a round changes the value, so that each needs a new one."""
    takes_large: bool = True
    """False if a large int in its place would make the round slow."""


class Probes(NamedTuple):
    """Values that follow the warm-up, one in each round, in the place of some inputs."""

    inputs: tuple[str, ...] = ()
    expressions: tuple[str, ...] = ()
    hooks: tuple[str, ...] = ()
    """The members that the round looks for, which the expressions may name as `hooks`."""
    repeats: int = 1
    """With enough, sites specialize again and side exits get traces of their own."""
    are_crossed: bool = False
    """Whether the other inputs meanwhile take the usual value of the probed one.

    A guard that looks at the wrong operand then passes.
    """


class Observer(StrEnum):
    RESULTS = "results"
    LEFTOVERS = "what is left of the operands"
    LEDGER = "reference counts"
    RESIDUE = "a few references to a callable"
    """What making a trace may leave behind, unlike running one. `LEDGER` leaves these out."""
    DEPTH = "the count of running frames"


COUNTING = frozenset({Observer.LEDGER, Observer.RESIDUE, Observer.DEPTH})
"""The observers of what CPython counts, and the VM does not count alike."""


class Seed(NamedTuple):
    """What a case takes from a script."""

    name: str = ""
    setup: str = ""
    places: tuple[Place, ...] = ()
    modules: tuple[str, ...] = ()
    """Those of the standard library that it imports."""
    is_of_the_patch: bool = False
    """True for a test that the patch under review adds or changes. The baseline may fail it."""

    @property
    def is_delicate(self) -> bool:
        """Whether it would notice other code that allocates, calls or runs in the midst of it."""
        return bool(_DELICATE.search(self.setup))


class Timing(NamedTuple):
    """When an engine compiles. Moments are counted from these rounds."""

    loop: int = 16
    entry: int = 16
    warmup: str = "WARMUP"


class Case(NamedTuple):
    steps: tuple[Step, ...]
    inputs: tuple[Input, ...]
    route: Route = INLINE
    loop: Loop = FOR_LOOP
    layout: Layout = PLAIN_LAYOUT
    probes: Probes = Probes()
    change: Change | None = None
    moment: Moment = AFTER_THE_LOOP
    delivery: Delivery = C_CALL
    observers: frozenset[Observer] = frozenset(Observer)
    results_observed: int = 500
    """How many of the last results. A long warm-up has too many to observe them all."""
    seed: Seed = Seed()
    timing: Timing | None = None
    """If it needs exact numbers of rounds, those that take the place of the engine's."""

    @property
    def size(self) -> int:
        """How many values or changes it tries on warm code. With none, it tries its own values."""
        return len(self.probes.expressions) + bool(self.change) or 1

    def with_input(self, new: Input) -> "Case":
        return self._replace(inputs=tuple(new if e.name == new.name else e for e in self.inputs))


class Dimension(StrEnum):
    """The dimensions of a case, besides those of its objects' features."""

    OPERATION = "operation"
    VALUE = "value"
    HOME = "home"
    ROUTE = "route"
    LOOP = "loop"
    LAYOUT = "layout"
    PROBE = "probe"
    REPEATS = "repeats"
    CROSSING = "crossing"
    CHANGE = "change"
    MOMENT = "moment"
    DELIVERY = "delivery"
    SEED = "seed"


Coordinates = dict[str, set[str]]


def is_plain(value: Value) -> bool:
    """Return whether it only stands for its kind. So does any value that `values` does not list."""
    is_large = value.kind == "int" and value.expression not in LITERALS["int"]
    is_boundary = value.expression in LITERALS.get(value.kind, ())[PLAIN:]
    return not (value.is_special or is_large or is_boundary)


def coordinates(case: Case) -> Coordinates:
    """Return, by dimension, the names of all values in which a case departs from the plainest."""
    found = defaultdict[str, set[str]](set)
    for step in case.steps:
        if step.operation != TRIGGER:
            found[Dimension.OPERATION].add(step.label)
    for each in case.inputs:
        if each.home is not Home.LOCAL:
            found[Dimension.HOME].add(each.home.value)
        if isinstance(each.value, Instance):
            for feature in each.value.features:
                found[feature.dimension].add(feature.name)
        elif not is_plain(each.value):
            found[Dimension.VALUE].add(each.value.expression)
    plain = Case((), ())
    for dimension in Dimension.ROUTE, Dimension.LOOP, Dimension.LAYOUT, Dimension.SEED:
        if (value := getattr(case, dimension)) != getattr(plain, dimension):
            found[dimension].add(value.name)
    if case.probes.expressions:
        found[Dimension.PROBE].update(case.probes.expressions)
        if case.probes.repeats > 1:
            found[Dimension.REPEATS].add("many")
        if case.probes.are_crossed:
            found[Dimension.CROSSING].add("crossed")
    if change := case.change:
        found[Dimension.CHANGE].add(change.label)
        if case.moment != AFTER_THE_LOOP:
            found[Dimension.MOMENT].add(case.moment.name)
        if case.delivery != C_CALL:
            found[Dimension.DELIVERY].add(case.delivery.name)
    return dict(found)
