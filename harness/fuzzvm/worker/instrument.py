"""Engines made with CPython's own instrumentation, which needs no raw memory."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

# The two sys.monitoring tool ids that have no conventional owner.
_COLD_TOOL = 3
_INTERRUPT_TOOL = 4

# Interrupting the standard library would spend the whole time budget on imports.
_NOT_THE_PROGRAM = (os.path.dirname(os.__file__), os.path.dirname(__file__), "<frozen ")
_NO_LOOKUP = ("LOAD_FAST", "LOAD_CONST", "LOAD_SMALL_INT", "JUMP", "NOP", "NOT_TAKEN", "PUSH_NULL")


def monitor_instructions() -> None:
    """Keep all code generic (3.12+): a monitored instruction runs in its base form."""
    monitoring = vars(sys)["monitoring"]
    monitoring.use_tool_id(_COLD_TOOL, "fuzzvm")
    monitoring.set_events(_COLD_TOOL, monitoring.events.INSTRUCTION)


def type_cache_clearer() -> "Callable[[], object]":
    clear: Callable[[], object] = vars(sys).get("_clear_internal_caches", sys._clear_type_cache)
    return clear


def before_lookups(action: "Callable[[], object]") -> "Callable[[], object]":
    """Call `action` before the program's instructions, until the returned function is called."""
    monitoring = vars(sys).get("monitoring")
    if monitoring is None:
        return _trace_instructions(action)

    import opcode

    skipped = {number for name, number in opcode.opmap.items() if name.startswith(_NO_LOOKUP)}

    def on_instruction(code: "CodeType", offset: int) -> object:
        if code.co_code[offset] in skipped or code.co_filename.startswith(_NOT_THE_PROGRAM):
            return monitoring.DISABLE
        action()
        return None

    if monitoring.get_tool(_INTERRUPT_TOOL) is None:
        monitoring.use_tool_id(_INTERRUPT_TOOL, "fuzzvm")
    monitoring.register_callback(_INTERRUPT_TOOL, monitoring.events.INSTRUCTION, on_instruction)
    monitoring.set_events(_INTERRUPT_TOOL, monitoring.events.INSTRUCTION)
    return lambda: monitoring.set_events(_INTERRUPT_TOOL, 0)


def _trace_instructions(action: "Callable[[], object]") -> "Callable[[], object]":
    def on_event(frame: "FrameType", event: str, _argument: object) -> "Any":
        if event == "call" and frame.f_code.co_filename.startswith(_NOT_THE_PROGRAM):
            return None
        frame.f_trace_opcodes = True
        action()
        return on_event

    sys.settrace(on_event)
    return lambda: sys.settrace(None)
