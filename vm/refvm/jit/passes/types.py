"""Type propagation: known types remove type guards, and pick cheaper forms of other micro-ops.

A cheaper form must give the same result for those types. If it can fail, it must fail before it
has done anything, since the interpreter then runs the instruction again.

Types cross merges in two rounds. The first finds what holds on every path in, knowing nothing; the
second relies on that, and has the interpreter prove it with guards when it enters there.
"""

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

_SYMBOLS = {"add": "+", "subtract": "-", "multiply": "*"}
# The micro-ops that have cheaper forms.
_GENERAL = {
    *(*_SYMBOLS, "BINARY_OP", "BINARY_SUBSCR", "get_item", "COMPARE_OP", "UNARY_NEGATIVE"),
    *("to_bool", "load_attribute", "is_not_intercepted", "call_any"),
}


def _arithmetic(symbol: str, left: type | None, right: type | None) -> str | None:
    if left is right and (left is int or left is float or left is str):
        kind = left.__name__
    elif (left is int and right is float) or (left is float and right is int):
        kind = "mixed"
    else:
        return None
    name = f"{kind}_{OPERATOR_NAMES[symbol]}"
    return name if name in UOPS else None


def _subscript(left: type | None, right: type | None) -> str | None:
    if right is int and (left is tuple or left is str):
        return "tuple_item"
    if left is list or left is tuple or left is str:
        return "list_item" if right is int else "get_item"
    return None


def _cheaper_call(op: Op, facts: Facts, kind: type | None, first: type | None) -> Op | None:
    callee = facts.constant(op.args[0])
    if callee is None:
        return op.but(name="call_builtin") if kind is BuiltinFunctionType else None
    sized = first is list or first is tuple or first is str or first is dict
    if (
        facts.pool[callee] is len
        and len(op.args) == 2
        and (sized or waived("precondition.length_is_plain"))
    ):
        return op.but(name="length", args=op.args[1:])
    is_builtin = facts.pool.evaluate("is_builtin", callee) == TRUE
    if not is_builtin and trips("precondition.callee_is_builtin"):
        return None
    return op.but(name="call_len" if facts.pool[callee] is len else "call_builtin")


def _cheaper(op: Op, facts: Facts) -> Op | None:
    if op.name not in _GENERAL:
        return None
    left, right, *_ = [*map(facts.exact_type, op.args[:2]), None, None]
    name, args = None, op.args[:2]
    if op.name in _SYMBOLS:
        name = _arithmetic(_SYMBOLS[op.name], left, right)
    elif op.name == "BINARY_OP" and (oparg := facts.pool[op.args[2]]) != SUBSCRIPT:
        name = _arithmetic(ARITHMETIC[oparg % len(ARITHMETIC)], left, right)
    elif op.name in ("BINARY_OP", "BINARY_SUBSCR", "get_item"):
        name = _subscript(left, right)
    elif op.name == "is_not_intercepted" and left is BuiltinFunctionType:
        name = "builtin_is_not_intercepted"
    elif op.name == "COMPARE_OP":
        numbers = (left is int or left is float) and (right is int or right is float)
        if numbers or (left is str and right is str):
            name = f"plain_{OPERATOR_NAMES[COMPARISONS[facts.pool[op.args[2]] >> 5]]}"
    elif op.name == "UNARY_NEGATIVE" and (left is int or left is float):
        name = f"{left.__name__}_neg"
    elif op.name == "to_bool" and (left is list or left is tuple or is_inert(left)):
        name = "plain_to_bool" if is_inert(left) else "sized_to_bool"
    elif op.name == "load_attribute":
        undisguised = facts.pool.evaluate("is_undisguised", op.args[1]) == TRUE
        name = "call_getattr" if undisguised or waived("precondition.name_is_undisguised") else None
    elif op.name == "call_any":
        return _cheaper_call(op, facts, left, right)
    return op.but(name=name, args=args) if name else None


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
