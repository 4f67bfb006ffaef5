"""A scenario in the making: the choices so far, and the template language.

In a template `$name` is a variable or, failing that, a draw from the vocabulary of that name.
Alone on its line it may stand for many lines, which take its indentation, or for none.
"""

import random
import re
from bisect import bisect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, chain

from fuzzvm.generate.aiming import SLOT, Aim
from fuzzvm.generate.vocabulary import Entry, Vocabulary

_HOLE = re.compile(r"^( *)\$(\w+)$\n?|\$(\w+)", re.MULTILINE)
_NAME = re.compile(r"(?<![.\w])[A-Za-z_]\w*")
_REMEMBERED = 8192  # templates and lines, most of which recur in many scenarios

# Several entries may each add lines to these variables; any other is overwritten.
_ACCUMULATED = frozenset({"setup", "cleanup", "entry", "top", "members", "params"})


class Grammar:
    """Vocabularies with their weights. An entry that `weights` does not name weighs 1."""

    def __init__(self, vocabularies: Mapping[str, Vocabulary], weights: Mapping[str, float]):
        for tag, weight in weights.items():
            vocabulary, _, name = tag.partition(":")
            if vocabulary not in vocabularies or name not in vocabularies[vocabulary].by_name:
                raise ValueError(f"no vocabulary entry is called {tag!r}")
            if not 0 <= weight < float("inf"):
                raise ValueError(f"the weight of {tag!r} must be finite and not negative")
        self.vocabularies = vocabularies
        self.weights = {
            name: [weights.get(f"{name}:{entry.name}", 1.0) for entry in vocabulary.entries]
            for name, vocabulary in vocabularies.items()
        }
        self.totals = {name: list(accumulate(each)) for name, each in self.weights.items()}

    @cached_property
    def heaviest_first(self) -> dict[str, list[Entry]]:
        def ordered(name: str) -> list[Entry]:
            pairs = zip(self.vocabularies[name].entries, self.weights[name], strict=True)
            return [entry for entry, _ in sorted(pairs, key=lambda pair: -pair[1])]

        return {name: ordered(name) for name in self.vocabularies}


class Draft:
    """Makes and records choices. All of a scenario's randomness passes through `pick`.

    The n-th draw from a vocabulary fills the slot `vocabulary#n`. A slot takes the entry that
    `keep` names and avoids the one that `avoid` names, wherever the scenario's traits allow.
    Without `rng`, the other slots take the heaviest entry that fits, which is the plainest.
    """

    def __init__(
        self,
        rng: random.Random | None,
        grammar: Grammar,
        keep: Mapping[str, str],
        avoid: Mapping[str, str],
    ) -> None:
        self.traits: set[str] = set()
        self.variables: dict[str, str] = {}
        self.definitions: dict[str, str] = {}
        self.choices: list[tuple[str, str]] = []
        self.tags: dict[str, None] = {}
        self._rng = rng
        self._grammar = grammar
        self._keep = keep
        self._avoid = avoid
        self._draws: dict[str, int] = {}

    def pick(self, name: str) -> Entry:
        """Choose an entry that fits, and take on its traits, variables and definitions."""
        vocabulary = self._grammar.vocabularies[name]
        self._draws[name] = count = self._draws.get(name, 0) + 1
        slot = f"{name}#{count}"
        entry = vocabulary.by_name.get(self._keep[slot]) if slot in self._keep else None
        if slot == SLOT and (aim := Aim.named(self._keep.get(slot, ""))):
            entry = aim.as_change()
        if entry is None or not self._fits(entry):
            entry = self._sample(vocabulary, self._avoid.get(slot))
        self.choices.append((slot, entry.name))
        if vocabulary.tagged:
            self.tags[f"{name}:{entry.name.partition(' ')[0]}"] = None
        self.traits |= entry.gives
        for key, template in entry.sets.items():
            if key.startswith("def_"):
                self.definitions[key[4:]] = template
            elif key in _ACCUMULATED and self.variables[key]:
                self.variables[key] += ("" if key == "params" else "\n") + self.settle(template)
            else:
                self.variables[key] = self.settle(template)
        return entry

    def draw(self, name: str) -> str:
        """Pick from a vocabulary and return the entry's code, settled."""
        return self.settle(self.pick(name).code)

    def _fits(self, entry: Entry) -> bool:
        return entry.needs <= self.traits and entry.bars.isdisjoint(self.traits)

    def _sample(self, vocabulary: Vocabulary, avoided: str | None) -> Entry:
        if self._rng is None:
            return next(filter(self._fits, self._grammar.heaviest_first[vocabulary.name]))
        entries, totals = vocabulary.entries, self._grammar.totals[vocabulary.name]
        # A few blind tries are much cheaper than filtering the whole vocabulary.
        for _ in range(6 if totals[-1] else 0):
            entry = entries[bisect(totals, self._rng.random() * totals[-1], 0, len(totals) - 1)]
            if self._fits(entry) and entry.name != avoided:
                return entry
        weights = self._grammar.weights[vocabulary.name]
        traits = self.traits
        fitting = [
            (entry, weight)
            for entry, weight in zip(entries, weights, strict=True)
            if entry.needs <= traits and entry.bars.isdisjoint(traits)  # `_fits`, without the call
        ]
        wanted = [(entry, weight) for entry, weight in fitting if weight and entry.name != avoided]
        if not wanted:
            return next((entry for entry, weight in fitting if weight), fitting[0][0])
        return self._rng.choices([e for e, _ in wanted], [weight for _, weight in wanted])[0]

    def settle(self, template: str) -> str:
        """Make the template's draws now, so that it reads the same each time it is used."""
        if "$" not in template:
            return template
        text, holes = _parse(template)
        for hole in holes:
            drawn = hole.name in self._grammar.vocabularies
            text += (hole.fill(self.draw(hole.name)) if drawn else hole.text) + hole.after
        return text

    def expand(self, template: str) -> str:
        """Fill in every variable and draw."""
        if "$" not in template:
            return template
        text, holes = _parse(template)
        for hole in holes:
            if (value := self.variables.get(hole.name)) is None:
                value = self.pick(hole.name).code
            text += hole.fill(self.expand(value)) + hole.after
        return text

    def prelude(self, code: str) -> list[str]:
        """The definitions that `code` needs and no others, each after those it is built from."""
        ordered: list[str] = []
        missing = dict(self.definitions)
        pending = [code]

        def require(text: str) -> None:
            for name in chain.from_iterable(map(_names_in, text.split("\n"))):
                if name in missing:
                    definition = self.expand(missing.pop(name)).rstrip()
                    # What a function's body names need not exist before the function does.
                    if definition.startswith(("def ", "async def ")):
                        pending.append(definition)
                    else:
                        require(definition)
                    ordered.append(definition)

        while pending:
            require(pending.pop())
        return sorted(ordered, key=lambda definition: not definition.startswith("import "))


@dataclass(frozen=True, slots=True)
class _Hole:
    text: str
    name: str
    margin: str | None
    """Its indentation, if it is alone on its line."""
    after: str
    """The template from here to the next hole."""

    def fill(self, value: str) -> str:
        if self.margin is None:
            return value
        if not (value := value.strip("\n")):
            return ""
        ending = "\n" if self.text[-1] == "\n" else ""
        return self.margin + value.replace("\n", "\n" + self.margin) + ending


@lru_cache(_REMEMBERED)
def _parse(template: str) -> tuple[str, list[_Hole]]:
    """The text before the first hole, and the holes."""
    found = list(_HOLE.finditer(template))
    starts = [each.start() for each in found] + [len(template)]
    return template[: starts[0]], [
        _Hole(each[0], each[2] or each[3], each[1], template[each.end() : end])
        for each, end in zip(found, starts[1:], strict=True)
    ]


_names_in = lru_cache(_REMEMBERED)(_NAME.findall)
