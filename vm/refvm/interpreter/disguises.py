"""What the program sees in place of the attributes that would give a stub away."""

from gc import get_referrers
from types import CodeType, FrameType, TracebackType
from typing import Any

from ..host.stubs import payload_of
from .dispatch import ENTRIES
from .frame import Frame
from .ghosts import makes_cells_late
from .limits import BYTECODE


def _original_code(owner: object, value: Any) -> Any:
    code = payload_of(value, ENTRIES) if type(value) is CodeType else None
    if code is None:
        return value
    if value.co_flags != code.original.co_flags:  # types.coroutine() has replaced the stub.
        return code.original.replace(co_flags=value.co_flags)
    return code.original


def _traceback_offset(owner: object, value: Any) -> Any:
    code = payload_of(owner.tb_frame.f_code, ENTRIES) if type(owner) is TracebackType else None
    return value - code.stub_offset if code and value >= code.stub_offset else value


def _frame_offset(owner: object, value: Any) -> Any:
    code = payload_of(owner.f_code, ENTRIES) if type(owner) is FrameType else None
    if code is None:
        return value
    # Slow, but few programs ask, and a link back from the host frame would cost every call.
    for frame in get_referrers(owner):
        if type(frame) is Frame:
            return frame.pc + 2 * (code.name_at(frame.pc) == "YIELD_VALUE")
    code.machine.abstain(BYTECODE)
    return value


def _frame_locals(owner: object, value: Any) -> Any:
    code = payload_of(owner.f_code, ENTRIES) if type(owner) is FrameType else None
    if code and makes_cells_late(code):
        code.machine.abstain("the program reads f_locals where a comprehension has a closure")
    return value


# Each takes the owner and the attribute's real value.
REPLACEMENTS = {
    **dict.fromkeys(("__code__", "f_code", "gi_code", "cr_code", "ag_code"), _original_code),
    "tb_lasti": _traceback_offset,
    "f_lasti": _frame_offset,
    "f_locals": _frame_locals,
}
