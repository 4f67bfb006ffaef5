"""What the program sees in place of the attributes that would give a stub away."""

from gc import get_referrers
from types import CodeType, FrameType, TracebackType
from typing import Any

from ..host.stubs import original_of_ghost, payload_of
from .dispatch import ENTRIES
from .frame import Frame
from .ghosts import makes_cells_late
from .limits import BYTECODE


def _original_code(owner: object, value: Any) -> Any:
    if type(value) is not CodeType:
        return value
    if (code := payload_of(value, ENTRIES)) is None:
        return original_of_ghost(value) or value
    if value.co_flags != code.original.co_flags:  # types.coroutine() has replaced the stub.
        return code.original.replace(co_flags=value.co_flags)
    return code.original


def _traceback_offset(owner: object, value: Any) -> Any:
    if type(owner) is not TracebackType:
        return value
    # Stubs and ghosts end in a copy of the original bytecode.
    host = owner.tb_frame.f_code
    shift = len(host.co_code) - len(_original_code(owner, host).co_code)
    return value - shift if value >= shift else value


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
