"""Chains of operations, grown at random.

In a chain each operation takes the result of an earlier one, so it shows beliefs of the optimizer
that no single operation can. The survey says which kinds each operation takes and gives, and so a
chain is grown without running anything.
"""

import random
from collections import defaultdict
from collections.abc import Sequence

from fuzzvm.generate.axes import Axes
from fuzzvm.generate.axis import Axis
from fuzzvm.generate.case import Case, Input, Probes, Step
from fuzzvm.generate.catalogue.operations import USUAL_QUESTIONS, guarding
from fuzzvm.generate.catalogue.templates import renamed, variables
from fuzzvm.generate.catalogue.values import Value
from fuzzvm.generate.fairness import is_fair
from fuzzvm.generate.reflection.facts import Facts, Usage
from fuzzvm.generate.scenarios import enumerated

MOST_STEPS = 6
_CASES = 24
# These make no use of a result, are slow, or observe identity, which is up to the tier.
_UNCHAINED = "identity", "allocation", "lifetime", "replace", "release", "depth"
_FORMATTING = frozenset({"__repr__", "__str__", "__format__", "__call__"})  # `str` may be called

Choices = list[list[tuple[Usage, int]]]
"""Usages, each with the slot for an earlier value. Each group is drawn as often as any other."""


class Grower:
    def __init__(self, facts: Facts, axes: Axes, focus: Sequence[Usage] = ()) -> None:
        self._facts, self._axes, self._focus = facts, axes, focus
        # A usage is in the group of its family, and in that of each of its specializations.
        groups = defaultdict[str, defaultdict[str, list[tuple[Usage, int]]]](
            lambda: defaultdict(list)
        )
        for usage in facts.usages:
            if usage.result and usage.operation.family not in _UNCHAINED:
                is_single = "r" not in variables(usage.operation.form)
                for group in usage.operation.family, *usage.instructions[: 2 * is_single]:
                    groups[""][group].append((usage, -1))
                    for slot, operand in enumerate(usage.operands):
                        if operand.value and operand.takes_large and not operand.is_used_up:
                            groups[operand.value.kind][group].append((usage, slot))
        self._taking: dict[str, Choices] = {kind: [*each.values()] for kind, each in groups.items()}

    def cases(self, rng: random.Random, steps: int | None = None) -> list[Case]:
        """Return cases of a new chain, which has `steps` operations if that is given."""
        chain = self._chain(rng, steps or rng.randint(2, MOST_STEPS))
        return [*filter(is_fair, (vary(chain, self._axes, rng) for _ in range(_CASES)))] or [chain]

    def _chain(self, rng: random.Random, length: int) -> Case:
        steps, inputs, hooks = list[Step](), list[Input](), list[str]()
        kinds: dict[str, str] = {}  # of the variables that a later step may take
        for number in range(length):
            usable = [name for name, kind in kinds.items() if kind in self._taking]
            earlier = rng.choice([*usable[-1:], *usable[-3:], *usable, ""])
            usage, slot = rng.choice(rng.choice(self._taking[kinds.get(earlier, "")]))
            if self._focus and not number:
                usage = rng.choice(self._focus)
            names: list[str] = []
            for at, operand in enumerate(usage.operands):
                is_free = operand.takes_large and not operand.is_used_up
                alike = [n for n, kind in kinds.items() if is_free and kind == usage.kinds[at]]
                names.append(earlier if at == slot else rng.choice([*alike[-1:], ""]))
                if not names[-1]:
                    names[-1] = f"v{len(inputs)}"
                    inputs.append(_relative_to(names[0], enumerated.input_of(usage, at, names[-1])))
                    kinds |= {names[-1]: usage.kinds[at]} if operand.value and is_free else {}
            result = f"r{number}"
            steps.append(
                Step(
                    usage.operation, (*names,), usage.kinds, result, instructions=usage.instructions
                )
            )
            hooks += self._facts.hooks.get(usage.operation.form, ())
            if not self._may_show_an_address(usage):
                kinds[result] = usage.result
        questions = enumerated.asking(
            (guarding(usage.result), *USUAL_QUESTIONS), result, usage.result
        )
        return Case((*steps, *questions), (*inputs,), probes=Probes(hooks=(*dict.fromkeys(hooks),)))

    def _may_show_an_address(self, usage: Usage) -> bool:
        """Return whether it formats an operand, or makes a set, whose order may follow addresses.

        Taken apart, an address would pass for a result.
        """
        if usage.result in ("set", "frozenset"):
            return True
        hooks = self._facts.hooks.get(usage.operation.form, ())
        is_template = "%" in usage.operation.form or "format" in usage.operation.form
        may_format = not _FORMATTING.isdisjoint(hooks)
        return usage.result in ("str", "bytes") and (is_template or may_format)


def _relative_to(first: str, given: Input) -> Input:
    """Some operands are written in terms of the first, as `type(x)` is."""
    if not isinstance(given.value, Value):
        return given
    return given._replace(
        value=given.value._replace(expression=renamed(given.value.expression, x=first))
    )


def vary(case: Case, axes: Axes, rng: random.Random) -> Case:
    """Return the case with a few of its dimensions drawn at random, and with probes or a change."""

    def draw(case: Case, axis: Axis) -> Case:
        choices = axis.values(case)
        return axis.apply(case, rng.choice(choices)) if choices else case

    operands = axes.values, axes.values, axes.knowledge, axes.homes, axes.features, axes.questions
    for axis in rng.choices(
        [*operands, *operands, axes.routes, axes.loops, axes.layouts], k=rng.randrange(5)
    ):
        case = draw(case, axis)
    endings = (
        *[[axes.near_probes]] * 2,
        [rng.choice((axes.far_probes, axes.repeated_probes))],
        [axes.operand_changes, axes.moments],
        [axes.changes, axes.moments, axes.deliveries],
    )
    for axis in rng.choice(endings):
        case = draw(case, axis)
    return case
