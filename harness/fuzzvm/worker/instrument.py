"""Engines made with CPython's own instrumentation, which needs no raw memory."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import CodeType, FrameType
    from typing import Any

# The two sys.monitoring tool ids that have no conventional owner.
_COLD_TOOL = 3
_INTERRUPT_TOOL = 4

# Interrupting the standard library would spend the whole time budget on imports.
_NOT_THE_PROGRAM = (os.path.dirname(os.__file__), os.path.dirname(__file__), "<frozen ")
_NO_LOOKUP = ("LOAD_FAST", "LOAD_CONST", "LOAD_SMALL_INT", "JUMP", "NOP", "NOT_TAKEN", "PUSH_NULL")

_CODE_MEMBERS = vars(type((lambda: None).__code__))
_bytecode_of, _file_of = _CODE_MEMBERS["co_code"].__get__, _CODE_MEMBERS["co_filename"].__get__
_starts_with = str.startswith


def monitor_instructions() -> None:
    """Keep all code generic (3.12+): a monitored instruction runs in its base form."""
    monitoring = vars(sys)["monitoring"]
    monitoring.use_tool_id(_COLD_TOOL, "fuzzvm")
    monitoring.set_events(_COLD_TOOL, monitoring.events.INSTRUCTION)


def keep_generic(codes: "Iterable[CodeType]") -> None:
    """Keep just this code generic, and not copies of it. On 3.11 this does nothing."""
    if monitoring := vars(sys).get("monitoring"):
        if monitoring.get_tool(_COLD_TOOL) is None:
            monitoring.use_tool_id(_COLD_TOOL, "fuzzvm")
        for code in codes:
            monitoring.set_local_events(_COLD_TOOL, code, monitoring.events.INSTRUCTION)


def type_cache_clearer(*, control: bool) -> "Callable[[], object]":
    """Return a function that clears the interpreter's type cache. The control's does nothing."""
    clear: Callable[[], object] = vars(sys).get("_clear_internal_caches") or sys._clear_type_cache
    return sys.getrecursionlimit if control else clear  # as harmless a C call as any


def type_modifier(*, control: bool) -> "Callable[[], object]":
    """Return a function that declares every class made from now on to be modified.

    That voids what any kind of type cache holds for the class and its subclasses. The control's
    function visits the same classes, but makes a call that changes nothing.
    """
    import ctypes

    api = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
    modified = api(("PyType_GetFlags" if control else "PyType_Modified", ctypes.pythonapi))
    subclasses, address = type.__subclasses__, id  # a program may replace builtins
    old, pending = {}, [object]
    while pending:
        base = pending.pop()
        old[address(base)] = base
        pending += [each for each in subclasses(base) if address(each) not in old]

    def modify() -> None:
        for base in old.values():
            for each in subclasses(base):
                if address(each) not in old:
                    modified(address(each))

    return modify


def before_lookups(action: "Callable[[], object]") -> "Callable[[], object]":
    """Call `action` before the program's instructions, until the returned function is called.

    The callbacks look up no attribute. The type cache has one slot for each hash of a name's
    address, so in some heaps a lookup of ours would evict the stale entry that is under test.
    """
    monitoring = vars(sys).get("monitoring")
    if monitoring is None:
        return _trace_instructions(action)

    import opcode

    skipped = {number for name, number in opcode.opmap.items() if name.startswith(_NO_LOOKUP)}
    disable = monitoring.DISABLE

    def on_instruction(code: "CodeType", offset: int) -> object:
        if _bytecode_of(code)[offset] in skipped or _starts_with(_file_of(code), _NOT_THE_PROGRAM):
            return disable
        action()
        return None

    if monitoring.get_tool(_INTERRUPT_TOOL) is None:
        monitoring.use_tool_id(_INTERRUPT_TOOL, "fuzzvm")
    monitoring.register_callback(_INTERRUPT_TOOL, monitoring.events.INSTRUCTION, on_instruction)
    monitoring.set_events(_INTERRUPT_TOOL, monitoring.events.INSTRUCTION)
    return lambda: monitoring.set_events(_INTERRUPT_TOOL, 0)


def _trace_instructions(action: "Callable[[], object]") -> "Callable[[], object]":
    members = vars(type(sys._getframe()))
    code_of, set_trace_opcodes = members["f_code"].__get__, members["f_trace_opcodes"].__set__

    def on_event(frame: "FrameType", event: str, _argument: object) -> "Any":
        if event == "call" and _starts_with(_file_of(code_of(frame)), _NOT_THE_PROGRAM):
            return None
        set_trace_opcodes(frame, True)
        action()
        return on_event

    sys.settrace(on_event)
    return lambda: sys.settrace(None)
