"""What a cache entry holds, and how it is linked into a process.

An entry names no object by address. Its constants are the pool's steps, in order: literals to
materialize, classes and code to look up, and micro-ops to apply to earlier constants. Linking takes
the steps again, which also makes the assumptions again. If each gives a constant of the same kind
in the same place, then all that the optimizer concluded from them still holds.

Beside the compiled function there are its exits, the frame maps and the recorded traces, so that a
loaded executor can leave and grow like any other.
"""

import marshal
from types import BuiltinFunctionType, CodeType
from typing import Any

from ...host.slots import IMMUTABLE_TYPE, flags_of, is_class, name_of, namespace_of
from ..compiler import CompilingTier
from ..executor import Executor, Owner
from ..exits import Exit, FrameMap, FrameShape
from ..ir import Codec, Graph
from ..pool import STAND_IN, Pool, Step
from ..traces import Traces
from ..uops.questions import code_of
from .keys import digest_of

_qualified_name = vars(type)["__qualname__"].__get__
_base_of = vars(type)["__base__"].__get__


class StaleEntryError(Exception):
    """The entry does not fit this process."""


def _kind(value: Any) -> tuple[object, ...]:
    """All that the optimizer may have seen in a constant without asking the pool."""
    cls = value if is_class(value) else type(value)
    fixed = flags_of(cls) & IMMUTABLE_TYPE and name_of(cls)
    builtin = type(value) is BuiltinFunctionType and (value.__module__, value.__qualname__)
    return is_class(value), type(value) is type, fixed, builtin


def _class_name(cls: type) -> tuple[str, str]:
    module = namespace_of(cls).get("__module__")
    return module if type(module) is str else "", str.__str__(_qualified_name(cls))


def _digest(stub: CodeType) -> str:
    code = code_of(stub)
    return digest_of(code.original, code.machine.tier.flow_of(code))


def _describe(pool: Pool, steps: list[Step]) -> list[object]:
    """Each step, how to find its value if it does not compute that, and the value's kind."""
    described: list[object] = []
    for step in steps:
        value, reference = pool[step.operand], None
        if step.kind == "literal":
            reference = value
        elif step.kind == "observe" and type(value) is CodeType:
            reference = "code", value.co_qualname, _digest(value)
        elif step.kind == "observe":
            reference = "class", *_class_name(value)
        described.append((tuple(step), reference, _kind(value)))
    return described


def _find_class(pool: Pool, name: tuple[str, str]) -> type:
    """Any class of that name will do: guards compare with it, and the later steps examine it."""
    for namespace in (pool[STAND_IN].globals, pool[STAND_IN].builtins):
        found: Any = namespace.get(name[1]) if type(namespace) is dict else None
        if is_class(found) and _class_name(found) == name:
            return found  # type: ignore[no-any-return]
    classes: list[type] = [object]
    for cls in classes:
        subclasses: list[type] = type.__subclasses__(cls)
        classes += [each for each in subclasses if _base_of(each) is cls]
    for cls in reversed(classes):
        if _qualified_name(cls) == name[1] and _class_name(cls) == name:
            return cls
    raise StaleEntryError


def _find_stub(pool: Pool, name: str, digest: str) -> CodeType:
    machine = pool[STAND_IN].code.machine
    candidates = machine.loaded_code()
    for original in candidates:
        candidates += [each for each in original.co_consts if type(each) is CodeType]
        if original.co_qualname == name and _digest(stub := machine.stub_for(original)) == digest:
            return stub  # type: ignore[no-any-return]
    raise StaleEntryError


def _retake(pool: Pool, step: Step, reference: Any) -> int | None:
    match step.kind:
        case "literal":
            return pool.literal(reference)
        case "observe" if reference[0] == "code":
            return pool.observe(_find_stub(pool, *reference[1:]))
        case "observe":
            return pool.observe(_find_class(pool, reference[1:]))
        case "evaluate":
            return pool.evaluate(step.name, *step.args)
        case "promote":
            return pool.promote_to_const_pool(step.name, *step.args)
    return step.operand if pool.assume(*step.args) else None


def _replay(pool: Pool, described: list[Any]) -> None:
    for fields, reference, kind in described:
        step = Step(*fields)
        try:
            operand = _retake(pool, step, reference)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            operand = None
        if operand != step.operand or _kind(pool[operand]) != kind:
            raise StaleEntryError


def dump(executor: Executor) -> bytes:
    traces, pool, graph = executor.traces, executor.pool, executor.traces.graph
    shared = pool.copied_steps
    maps = [([tuple(shape) for shape in layout.frames], *layout[1:]) for layout in traces.maps]
    return marshal.dumps(
        (
            # The recorder may have added to its pool since the executor copied that.
            _describe(pool, pool.steps[:shared]),
            _describe(pool, pool.steps[shared:]),
            _describe(traces.pool, traces.pool.steps[shared:]),
            (graph.variables, bytes(graph.buffer), graph.blocks, graph.ops, graph.codec.names),
            maps,
            (traces.blocks, traces.merges, set(executor.entries), traces.distrusted),
            (executor.built_from, [tuple(exit) for exit in executor.exits]),
            executor.function.__code__,
        )
    )


def link(tier: CompilingTier, home: Owner, data: bytes) -> None:
    shared, optimized, recorded, graph, maps, places, built, compiled = marshal.loads(data)
    traces = Traces(tier, home.stand_in)
    variables, packed, blocks, ops, names = graph
    traces.graph = Graph(variables, bytearray(packed), blocks, ops, Codec(names))
    traces.maps = [
        FrameMap(tuple([FrameShape(*shape) for shape in frames]), *rest) for frames, *rest in maps
    ]
    traces.blocks, traces.merges, traces.starts, traces.distrusted = places
    _replay(traces.pool, shared)
    executor = Executor(home, traces)
    try:
        _replay(traces.pool, recorded)
        _replay(executor.pool, optimized)
    except StaleEntryError:
        executor.retire()
        raise
    executor.built_from, executor.exits = built[0], [Exit(*fields) for fields in built[1]]
    executor.install(compiled)
    if executor.valid:
        home.adopt(executor)
