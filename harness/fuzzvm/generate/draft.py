"""A program while it grows: its tree so far, and a sandbox in which all of that has run."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from fuzzvm.generate.layout import row_inputs
from fuzzvm.generate.sandbox import Failed, Sandbox, Spoilt, Unfit
from fuzzvm.generate.tree import ASSIGN, FRESH, Node, Tree, pruned, walk


class Draft:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.sandbox = Sandbox()
        self.setup: list[Node] = []
        self.round: list[Node] = []
        self.schedule: list[Node] = []
        self.rewrites: list[Node] = []
        self.variables: list[str] = []
        """The inputs and results that a further step may use, oldest first."""
        self.changes: list[Node] = []
        """The statements in the schedule that have run in the sandbox."""
        self.has_broken_round = False
        """Whether one of those makes every round fail, so that more would show nothing."""
        self.globals_in_use: list[str] | None = None
        """Worked out once, when the round is complete."""
        self.focus = ""
        """The variable that a change or another row is being made for."""
        self.last_number = 0

    def tree(self) -> Tree:
        return pruned(Tree(*map(tuple, (self.setup, self.round, self.schedule, self.rewrites))))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def name(self, letter: str) -> str:
        """A new one: `v` for a value of the round, `C` a class, `f` a function, else `g`."""
        self.last_number += 1
        return f"{letter}{self.last_number}"

    def value(self, expression: Node) -> Any:
        return self.sandbox.value(expression, checked=False)

    def define(self, statement: Node) -> Node:
        """Add to the setup, and return the name that it binds."""
        self.sandbox.define(statement)
        self.setup.append(statement)
        return Node(statement.name)

    def bind(self, letter: str, value: Node, tag: str = "", *, fresh: bool = False) -> Node:
        return self.define(Node(FRESH if fresh else ASSIGN, (value,), (), self.name(letter), tag))

    def definition(self, name: str) -> Node | None:
        return next((each for each in self.setup if each.name == name), None)

    def own(self, letter: str) -> list[Node]:
        """The names in the setup that begin with this letter."""
        return [Node(each.name) for each in self.setup if each.name[:1] == letter]

    @cached_property
    def row_inputs(self) -> list[str]:
        """Only for when the round and the rewrites are complete."""
        return row_inputs(self.tree())

    @property
    def triggers(self) -> int:
        """The places at which a change that is due can run in the midst of a round."""
        return sum(each.tag.startswith("trigger:") for each in walk(self.setup + self.round))

    def answers(self) -> object:
        """Run the round. If a change has made it unfit, that change has to be undone."""
        try:
            return self.sandbox.play(tuple(self.round))
        except (Failed, Unfit):
            raise Spoilt from None

    def carry_out(self, change: Node) -> Node:
        self.sandbox.run(change, checked=False)
        self.changes.append(change)
        self.answers()
        return change

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """If what runs inside fails or is unfit, it is left out, with all that it has added."""
        parts: tuple[list[Any], ...]
        parts = self.setup, self.round, self.schedule, self.variables, self.changes
        lengths = [*map(len, parts)]
        try:
            yield
        except (Failed, Unfit) as refusal:
            for part, length in zip(parts, lengths, strict=True):
                del part[length:]
            if isinstance(refusal, Spoilt):
                self.replay()

    def replay(self) -> None:
        """Start a new sandbox, and bring it to where the program is."""
        sandbox = self.sandbox = Sandbox()
        for statement in self.setup:
            with suppress(Failed):
                sandbox.define(statement)
        sandbox.play(tuple(self.round))
        self.variables[:] = [name for name in self.variables if name in sandbox.names]
        for statement in self.changes:
            with suppress(Failed):
                sandbox.run(statement, checked=False)
