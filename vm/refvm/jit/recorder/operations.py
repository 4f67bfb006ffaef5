"""Recording operations, straight from their definitions.

Where CPython would specialize for the values at hand, the specialization's guards and action are
written down. Guards that only mirror CPython's representation are left out.
"""

import functools
from types import CodeType

from ...interpreter.definitions import Operation
from ...quickening.adaptive import chooser_of
from ...quickening.definitions import Choice, Family, Guard, Specialization
from ...quickening.families import FAMILIES, subscript, to_bool, unpack
from ..pool import NOTHING
from ..uops import name_of
from .recording import Finish, Recording, Translator, UntraceableError, frame_operand, translates

TRANSLATORS: dict[str, Translator] = {}

# After this many side traces at one instruction, the next takes whatever comes.
MEGAMORPHIC = 5

_CHOOSERS = {family.name: chooser_of(family) for family in FAMILIES if family.counted}
# A trace gains nothing from their guards. The action is right for any operands and has no cheaper
# form, or else `if node.left` sees None as often as not, and a guard would only split the trace.
_UNGUARDED = (subscript.DICT, subscript.LIST_SLICE, *subscript.store.members, to_bool.TO_BOOL_NONE)
# These look into their frame, or leave a mark on it, in ways that a stand-in cannot serve.
_NEED_THEIR_FRAME = {
    "CHECK_EG_MATCH",
    "DELETE_DEREF",
    "IMPORT_FROM",
    "IMPORT_NAME",
    "LOAD_FROM_DICT_OR_DEREF",
    "LOAD_SUPER_ATTR",
}
_BUILDERS = {"BUILD_LIST": "build_list", "BUILD_TUPLE": "build_tuple", "BUILD_SLICE": "build_slice"}


def specialization_for(trace: Recording) -> Specialization | None:
    """What the quick tier would make of this instruction, given the values on the stack now."""
    choose = _CHOOSERS.get(trace.step.name)
    if choose is None or trace.attempts >= MEGAMORPHIC:
        return None
    frame = trace.frame
    start, frame.pc = frame.pc, trace.step.pc
    chosen = choose(frame, frame.stack, trace.step.oparg)
    frame.pc = start
    member = chosen.specialization if type(chosen) is Choice else chosen
    return member if type(member) is Specialization and member.exists else None


@functools.cache
def _compiled(expression: str) -> CodeType:
    return compile(expression, "<refvm input>", "eval")


def _input(trace: Recording, family: Family, name: str) -> int:
    """The operand for a parameter of one of the family's guards."""
    if name == "oparg":
        return trace.pool.literal(trace.step.oparg)
    found: int = eval(
        _compiled(family.inputs[name]), {"stack": trace.stack, "oparg": trace.step.oparg}
    )
    return found


def _guards_of(member: Specialization) -> dict[str, Guard]:
    """The guards that a trace takes from `member`, by name."""
    if not member.action.operation or member.audits or member in _UNGUARDED:
        return {}
    # With the wrong length, `items` fails before it stores anything.
    needed = [
        each for each in member.guards if not each.mirror and each is not unpack.length_matches
    ]
    return {f"trace.{member.name_of(each)}": each for each in needed}


def borrowed_guards() -> list[str]:
    return [name for family in FAMILIES for member in family.members for name in _guards_of(member)]


def write_guards(trace: Recording, member: Specialization) -> None:
    for name, check in _guards_of(member).items():
        operands = [_input(trace, member.family, each) for each in check.parameters]
        if check.exact_type:
            trace.guard_type(name, operands[0], check.exact_type)
        else:
            trace.guard(name, check.name, *operands)


def _operand(trace: Recording, name: str) -> int:
    """The operand for a parameter after the slash; compare `definitions.OPERANDS`."""
    pool, oparg = trace.pool, trace.step.oparg
    match name:
        case "oparg":
            return pool.literal(oparg)
        case "name" | "attribute":
            return pool.literal(trace.frame.names[oparg if name == "name" else oparg >> 1])
        case "frame":
            return frame_operand(trace)
        case "container":
            return trace.stack[-oparg]
        case "dialect":
            code = pool.evaluate("field_of", trace.level.stand_in, pool.literal("code"))
            return pool.evaluate("field_of", code, pool.literal(name))
    return pool.evaluate("field_of", trace.level.stand_in, pool.literal(name))


def write_operation(trace: Recording, operation: Operation) -> None:
    oparg = trace.step.oparg
    if operation.gathers:
        inputs = [trace.value("build_list", *trace.pop(operation.gathers(oparg)))]
    else:
        inputs = trace.pop(len(operation.inputs))
    operands = [_operand(trace, name) for name in operation.operands]
    count = operation.spreads(oparg) if operation.spreads else operation.returns
    results = trace.apply(name_of(operation), *inputs, *operands, results=count)
    padding = [NOTHING] if operation.pads and oparg & 1 else []
    trace.stack.extend([*(inputs if operation.keeps else ()), *results, *padding])


def translate(trace: Recording) -> Finish:
    """The translator of every instruction that has none of its own."""
    name = trace.step.name
    member = specialization_for(trace)
    # With nothing but mirrors, an action could meet any operand; the generic operation is for that.
    if member and member.action.operation and (_guards_of(member) or member in _UNGUARDED):
        write_guards(trace, member)
        write_operation(trace, member.action.operation)
        trace.handler = member.action.handler
        return None
    instruction = trace.frame.code.dialect.instructions.get(name)
    if instruction is None or instruction.operation is None or name in _NEED_THEIR_FRAME:
        raise UntraceableError
    write_operation(trace, instruction.operation)
    return None


def _guard_types_among(trace: Recording, check: str, count: int, *types: type) -> None:
    """Guard on the types of the top values, if each is one of `types`."""
    seen = [type(value) for value in trace.frame.stack[-count:]]
    if trace.attempts < MEGAMORPHIC and set(map(id, seen)) <= set(map(id, types)):
        for operand, cls in zip(trace.stack[-count:], seen, strict=True):
            trace.guard_type(check, operand, cls)


@translates(TRANSLATORS, "COMPARE_OP")
def translate_binary(trace: Recording) -> Finish:
    # CPython has no specialization for `/` or `%`, say, but a trace gains from knowing.
    member = specialization_for(trace)
    if not member or not member.guards[0].exact_type:
        _guard_types_among(trace, "trace.operand_types", 2, int, float, list, tuple, slice)
    return translate(trace)


@translates(TRANSLATORS, "UNARY_NEGATIVE")
def _negative(trace: Recording) -> Finish:
    _guard_types_among(trace, "trace.negated_type", 1, int, float)
    return translate(trace)


@translates(TRANSLATORS, "TO_BOOL")
def _to_bool(trace: Recording) -> None:
    if member := specialization_for(trace):
        write_guards(trace, member)
    trace.stack.append(trace.value("to_bool", trace.stack.pop()))


@translates(TRANSLATORS, "UNARY_NOT")
def _not(trace: Recording) -> None:
    trace.stack.append(trace.value("falsehood", trace.stack.pop()))


@translates(TRANSLATORS, "IS_OP")
def _is(trace: Recording) -> None:
    trace.stack.append(trace.value("different" if trace.step.oparg else "same", *trace.pop(2)))


@translates(TRANSLATORS, "CONTAINS_OP")
def _contains(trace: Recording) -> None:
    found = trace.value("contains", *trace.pop(2))
    trace.stack.append(trace.value("falsehood", found) if trace.step.oparg else found)


@translates(TRANSLATORS, *_BUILDERS)
def _build(trace: Recording) -> Finish:
    if not trace.step.oparg:
        return translate(trace)
    trace.stack.append(trace.value(_BUILDERS[trace.step.name], *trace.pop(trace.step.oparg)))
    return None


@translates(TRANSLATORS, "UNPACK_SEQUENCE")
def _unpack(trace: Recording) -> Finish:
    if not trace.step.oparg or not (member := specialization_for(trace)):
        return translate(trace)
    write_guards(trace, member)
    trace.stack.extend(trace.apply("items", trace.stack.pop(), results=trace.step.oparg)[::-1])
    return None
