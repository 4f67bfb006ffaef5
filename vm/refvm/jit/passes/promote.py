"""Promotion: globals, builtins, module attributes and methods become constants of the pool.

Every rule must first `assume` all that its answer rests on, and put `still_valid` before its ops.
"""

from collections.abc import Callable
from keyword import iskeyword
from types import FunctionType, ModuleType

from ...faults import trips, waived
from ..ir import Graph, Op, Opcode
from ..pool import NOTHING, TRUE
from .facts import Facts
from .rewriting import Context, load_constant, rewrite, still_valid

type Ops = list[Op] | None
_RULES: dict[str, Callable[[Op, Facts], Ops]] = {}


def _rule(*names: str) -> Callable[[Callable[[Op, Facts], Ops]], Callable[[Op, Facts], Ops]]:
    return lambda rule: _RULES.update(dict.fromkeys(names, rule)) or rule


def _promoted(op: Op, facts: Facts, name: str, *args: int) -> list[Op]:
    constant = facts.pool.promote_to_const_pool(name, *args)
    return [still_valid(op), load_constant(op, constant, facts.pool)[-1]]


def _is_spellable(name: str) -> bool:
    plain = name.isascii() and name.isidentifier() and not iskeyword(name) and name != "__debug__"
    return plain or waived("precondition.name_is_spellable")


def _holds(check: str, facts: Facts, question: str, *args: int) -> bool:
    return facts.pool.evaluate(question, *args) == TRUE or waived(check)


def _is_cached_soundly(facts: Facts, cls: int) -> bool:
    return _holds("precondition.host_caches_soundly", facts, "host_caches_soundly", cls)


def _watched_class(operand: int, facts: Facts) -> int | None:
    """The class of `operand`, if it is known and any change to it will invalidate the trace."""
    cls = facts.type_constant(operand)
    if cls is None or not facts.pool.assume(cls):
        return None
    return cls


@_rule("named_value")
def _global_or_builtin(op: Op, facts: Facts) -> Ops:
    pool = facts.pool
    if pool.evaluate("lacks_name", *op.args) == TRUE and trips("precondition.name_is_bound"):
        return None
    return _promoted(op, facts, op.name, *op.args) if pool.assume(*op.args) else None


@_rule("lacks_name")
def _builtin_is_not_hidden(op: Op, facts: Facts) -> Ops:
    absent = _holds("precondition.name_is_absent", facts, op.name, *op.args)
    if not absent or not facts.pool.assume(*op.args):
        return None
    return [still_valid(op)] if op.opcode is Opcode.GUARD else None


@_rule("constructs_plainly", "has_last_word")
def _test_of_classes(op: Op, facts: Facts) -> Ops:
    pool = facts.pool
    if op.opcode is not Opcode.GUARD:
        return None
    if not _holds("precondition.classes_pass_test", facts, op.name, *op.args):
        return None
    classes = [each for each in op.args if each not in pool.literals]
    return [still_valid(op)] if all(map(pool.assume, classes)) else None


@_rule("class_attribute")
def _special_method(op: Op, facts: Facts) -> Ops:
    return _promoted(op, facts, op.name, *op.args) if facts.pool.assume(op.args[0]) else None


@_rule("method_of")
def _method(op: Op, facts: Facts) -> Ops:
    pool, (owner, name) = facts.pool, op.args
    if (cls := _watched_class(owner, facts)) is None:
        return None
    method = pool.promote_to_const_pool("class_method", cls, name)
    if method == NOTHING:
        return None
    checks = [still_valid(op)]
    if pool.evaluate("has_dict", cls) == TRUE and trips("precondition.instance_has_no_dict"):
        check = checks[0].but(name="lacks_own", args=op.args)
        fast = type(pool[method]) is FunctionType and _is_spellable(pool[name])
        if fast and _is_cached_soundly(facts, cls):
            check = check.but(name="binds_method", args=(*op.args, method))
        checks.append(check)
    return [*checks, load_constant(op, method, pool)[-1]]


@_rule("load_attribute")
def _attribute(op: Op, facts: Facts) -> Ops:
    pool, (owner, name) = facts.pool, op.args
    constant, kind = facts.constant(owner), facts.exact_type(owner)
    if constant is not None and kind is ModuleType and type(pool[constant]) is ModuleType:
        namespace = pool.evaluate("module_namespace", constant, name)
        plain = namespace != NOTHING or waived("precondition.module_entry_is_plain")
        if plain and pool.assume(namespace, name):
            return _promoted(op, facts, "named_value", namespace, name)
    elif constant is not None and type(pool[constant]) is type:
        known = pool.promote_to_const_pool("class_value", constant, name) != NOTHING
        if (known or waived("precondition.class_entry_is_plain")) and pool.assume(constant):
            return _promoted(op, facts, "class_value", constant, name)
    elif _plainly("precondition.reads_plainly", facts, "reads_plainly", owner, name):
        return [still_valid(op), op.but(name="read_attribute")]
    return None


@_rule("STORE_ATTR")
def _store(op: Op, facts: Facts) -> Ops:
    value, owner, _, name = op.args
    if not _plainly("precondition.writes_plainly", facts, "writes_plainly", owner, name):
        return None
    return [still_valid(op), op.but(name="write_attribute", args=(value, owner, name))]


def _plainly(check: str, facts: Facts, question: str, owner: int, name: int) -> bool:
    """Whether the host's own attribute syntax is right for this owner, and will stay so."""
    pool, cls = facts.pool, facts.type_constant(owner)
    return (
        cls is not None
        and _is_spellable(pool[name])
        and _holds(check, facts, question, cls, name)
        and _is_cached_soundly(facts, cls)
        and pool.assume(cls)
    )


def run(graph: Graph, context: Context) -> Graph:
    def rule(op: Op, facts: Facts) -> Ops:
        if op.name not in _RULES or op.exit in context.distrusted:
            return None
        return _RULES[op.name](op, facts)

    return rewrite(graph, context, rule, lambda block: Facts(context.pool, graph.variables))
