"""Inputs that get through an operation, and give it another kind of result than the usual one.

An optimizer that is wrong about a result is mostly right all the same: few powers of ints are not
ints. Trying a value on one operation costs far less than a row does, so many are tried.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from fuzzvm.generate import values
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.functions import odd_answer
from fuzzvm.generate.inspection import PLAIN, builtin_type
from fuzzvm.generate.printing import is_expression
from fuzzvm.generate.sandbox import Failed, Spoilt, Unfit
from fuzzvm.generate.similar import Original, answering, equal, other_items, same_type, tagged
from fuzzvm.generate.tree import Node, applications

_OF_EACH_KIND = 2
_COMPARISONS = "operation:branch", "operation:compare"


class Traits(NamedTuple):
    """What could be believed of a result. For an error, its type."""

    cls: type
    is_exact: bool = True
    is_true: bool = False
    is_compact: bool = False


def counterexamples(draft: Draft, old: Original) -> list[Node]:
    rng, name, cls = draft.rng, Node(draft.focus), builtin_type(old.value)
    uses = [each for each in applications(tuple(draft.round)) if name in each.operands]
    uses = [each for each in uses if each.tag.startswith("operation:") and is_expression(each.form)]
    applied = rng.choice(uses) if uses and cls is type(old.value) else None
    usual = _traits(draft, applied, old.expression) if applied and cls in values.LITERALS else None
    if not (applied and usual):
        kinds = other_items, answering, same_type, equal
        return [*filter(None, (tagged(kind, draft, old) for kind in kinds))]

    seen = {usual, Traits(TypeError), None}

    def telling(tag: str, candidates: Iterable[Node | None]) -> Iterator[Node]:
        for candidate in filter(None, candidates):
            if (traits := _traits(draft, applied, candidate)) not in seen:
                seen.add(traits)
                yield candidate._replace(tag=f"similar:{tag}")

    texts, odd = values.LITERALS[cls], odd_answer(draft, usual.cls)
    kinds_of_rows = (
        telling("same_type", map(Node, rng.sample(texts, len(texts)))),
        telling("other_type", (values.scalar(rng) for _ in range(3))),
        telling("other_items", [other_items(draft, old, odd)]),
        telling("answering", [answering(draft, old, odd)]),
    )
    made = [row for rows in kinds_of_rows for row in islice(rows, _OF_EACH_KIND)]
    if any(each.tag.startswith(_COMPARISONS) for each in uses):
        made += filter(None, [tagged(equal, draft, old)])
    return made


def _traits(draft: Draft, applied: Node, value: Node) -> Traits | None:
    """With `value` for the variable in focus. None if no program may do that."""
    operands = tuple(value if each.form == draft.focus else each for each in applied.operands)
    try:
        result = draft.sandbox.value(applied._replace(operands=operands))
    except Failed as failure:
        return Traits(builtin_type(failure.args[0]))
    except Spoilt:
        raise
    except Unfit:
        return None
    cls = builtin_type(result)
    if cls is not type(result) or cls not in PLAIN:
        return Traits(cls, cls is type(result))
    return Traits(cls, True, bool(result), type(result) is int and abs(result) < 1 << 30)
