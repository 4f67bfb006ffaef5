"""Type propagation: known types remove type guards, and pick cheaper forms of other micro-ops.

A cheaper form must give the same result for those types. If it can fail, it must fail before it
has done anything, since the interpreter then runs the instruction again.

Types cross merges in two rounds. The first finds what holds on every path in, knowing nothing; the
second relies on that, and has the interpreter prove it with guards when it enters there.
"""

from collections.abc import Callable
from types import BuiltinFunctionType

from ...faults import trips, waived
from ..ir import Graph, Op, Opcode
from ..ir.ops import QUIETLY, TRANSFERS
from ..pool import NOTHING, TRUE
from ..registry import UOPS
from ..uops.questions import is_inert
from ..uops.values import ARITHMETIC, COMPARISONS, OPERATOR_NAMES, SUBSCRIPT
from .facts import Facts
from .rewriting import Context, is_test, rewrite

# Takes a micro-op and the exact types of its first two operands, and names a cheaper form.
type Rule = Callable[[Op, Facts, type | None, type | None], str | None]

_RULES: dict[str, Rule] = {}


def _rule(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


@_rule("BINARY_OP")
def _arithmetic(op: Op, facts: Facts, left: type | None, right: type | None) -> str | None:
    if facts.pool[op.args[2]] == SUBSCRIPT:
        return _subscript(op, facts, left, right)
    if left is right and (left is int or left is float or left is str):
        kind = left.__name__
    elif (left is int and right is float) or (left is float and right is int):
        kind = "mixed"
    else:
        return None
    symbol = ARITHMETIC[facts.pool[op.args[2]] % len(ARITHMETIC)]
    name = f"{kind}_{OPERATOR_NAMES[symbol]}"
    return name if name in UOPS else None


@_rule("BINARY_SUBSCR", "get_item")
def _subscript(op: Op, facts: Facts, left: type | None, right: type | None) -> str | None:
    if right is int and (left is tuple or left is str):
        return "tuple_item"
    if left is list or left is tuple or left is str:
        return "list_item" if right is int else "get_item"
    return None


@_rule("COMPARE_OP")
def _comparison(op: Op, facts: Facts, left: type | None, right: type | None) -> str | None:
    numbers = (left is int or left is float) and (right is int or right is float)
    if numbers or (left is str and right is str):
        return f"plain_{OPERATOR_NAMES[COMPARISONS[facts.pool[op.args[2]] >> 5]]}"
    return None


@_rule("UNARY_NEGATIVE")
def _negation(op: Op, facts: Facts, cls: type | None, _: type | None) -> str | None:
    return f"{cls.__name__}_neg" if cls is int or cls is float else None


@_rule("to_bool")
def _truth(op: Op, facts: Facts, cls: type | None, _: type | None) -> str | None:
    if is_inert(cls):
        return "plain_to_bool"
    return "sized_to_bool" if cls is list or cls is tuple else None


@_rule("load_attribute")
def _attribute(op: Op, facts: Facts, cls: type | None, _: type | None) -> str | None:
    undisguised = facts.pool.evaluate("is_undisguised", op.args[1]) == TRUE
    return "call_getattr" if undisguised or waived("precondition.name_is_undisguised") else None


@_rule("is_not_intercepted")
def _interception(op: Op, facts: Facts, cls: type | None, _: type | None) -> str | None:
    return "builtin_is_not_intercepted" if cls is BuiltinFunctionType else None


@_rule("call_any")
def _call(op: Op, facts: Facts, cls: type | None, first: type | None) -> str | None:
    if (callee := facts.constant(op.args[0])) is None:
        return "call_builtin" if cls is BuiltinFunctionType else None
    sized = first is list or first is tuple or first is str or first is dict
    is_len = facts.pool[callee] is len
    if is_len and len(op.args) == 2 and (sized or waived("precondition.length_is_plain")):
        return "length"
    is_builtin = facts.pool.evaluate("is_builtin", callee) == TRUE
    if not is_builtin and trips("precondition.callee_is_builtin"):
        return None
    return "call_len" if is_len else "call_builtin"


def _cheaper(op: Op, facts: Facts) -> Op | None:
    if (rule := _RULES.get(op.name)) is None:
        return None
    left, right, *_ = [*map(facts.exact_type, op.args[:2]), None, None]
    if (name := rule(op, facts, left, right)) is None:
        return None
    if op.name == "call_any":  # which keeps its arguments, as the others drop their oparg
        return op.but(name=name, args=op.args[name == "length" :])
    return op.but(name=name, args=op.args[:2])


def _always_passes(op: Op, facts: Facts) -> bool:
    if op.name == "type_is":
        return facts.type_constant(op.args[0]) == op.args[1]
    if op.name == "different" and op.args[1] == NOTHING:
        cls = facts.exact_type(op.args[0])
        return cls is not None and cls is not type(facts.pool[NOTHING])
    return False


def _is_inert(check: str, facts: Facts, operands: tuple[int, ...]) -> bool:
    return is_inert(facts.exact_type(operands[0])) or waived(check)


def _simplify(op: Op, facts: Facts) -> list[Op] | None:
    if is_test(op):
        cheaper = _cheaper(op, facts)
        return [] if _always_passes(op, facts) else cheaper and [cheaper]
    if op.opcode is Opcode.APPLY:
        cheaper = _cheaper(op, facts)
        return cheaper and [cheaper]
    if op.opcode is Opcode.RELEASE and _is_inert("precondition.released_is_inert", facts, op.args):
        return [op.but(opcode=Opcode.FORGET)]
    stores = op.opcode in TRANSFERS and op.results[0] < facts.variables
    if stores and _is_inert("precondition.replaced_is_inert", facts, op.results):
        return [op.but(name=QUIETLY)]
    return None


class _Facts(Facts):
    # Nothing has run since the interpreter entered.
    just_entered = False

    def learn(self, op: Op) -> None:
        if op.opcode is not Opcode.JUMP:
            self.just_entered = op.opcode is Opcode.ENTRY
        Facts.learn(self, op)

    def lasting_types(self) -> dict[int, int]:
        known = {r: self.type_constant(r) for r in (*self.types, *self.constants) if r >= 0}
        doubtful = self.changeable & known.keys()
        if doubtful and waived("precondition.type_lasts_past_merge"):
            doubtful.clear()
        return {r: t for r, t in known.items() if t is not None and r not in doubtful}


def run(graph: Graph, context: Context) -> Graph:
    agreed: dict[int, dict[int, int]] = {}
    assumed: dict[int, dict[int, int]] = {}
    entry: list[Op] = []
    # Merges at which the interpreter has kept arriving with other types.
    unproved: set[int] = set()

    def at_merge(block: int) -> _Facts:
        facts = _Facts(context.pool, graph.variables)
        facts.types.update(assumed.get(block, {}))
        if block == context.call_block:
            facts.constants.update(dict.fromkeys(context.unbound, NOTHING))
        return facts

    def on_jump(target: int, facts: _Facts) -> None:
        if not facts.just_entered:
            lasting = facts.lasting_types().items()
            agreed[target] = dict(lasting & agreed.get(target, dict(lasting)).items())

    def rule(op: Op, facts: _Facts) -> list[Op] | None:
        if op.opcode is Opcode.ENTRY:
            entry[:] = [op]
        elif op.opcode is Opcode.JUMP and facts.just_entered:
            if entry[0].exit in context.distrusted:
                unproved.add(op.targets[0])
            check = entry[0].but(opcode=Opcode.GUARD, name="type_is", results=())
            wanted = sorted(assumed.get(op.targets[0], {}).items())
            return [*[check.but(args=pair) for pair in wanted], op]
        return _simplify(op, facts)

    first = rewrite(graph, context, rule, at_merge, on_jump)
    assumed.update({block: types for block, types in agreed.items() if block not in unproved})
    return rewrite(first, context, rule, at_merge) if any(assumed.values()) else first
