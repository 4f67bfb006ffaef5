"""Starts a script on the stack that `python FILE` would give it, although the worker's is beneath.

The worker's frames would show in three ways. A script could walk up to them. They would count
against its recursion limit. And they would move the end of the data stack's first chunk, at which
specialized calls miss and take the generic path.
"""

import sys
from operator import call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

    from fuzzvm.worker.engines import Executor

_CHUNK_WORDS = (16 << 10) // tuple.__itemsize__
_FRAME_HEADER_WORDS = 9  # on 3.11, whose code objects do not hold the size of their frames
_THREAD_INTS = 32


def starter(frames: int) -> "Callable[[Executor, CodeType, dict[str, Any]], None]":
    """Return a function that calls `run(code, namespace)` as if `frames` frames were beneath it.

    On a build without `_ctypes` that is a plain call, and a verdict's stock run shows what differs.
    """
    try:
        memory = _Memory()
    except ImportError:
        return call
    remaining, first_traceable = memory.recursion_remaining(), memory.first_traceable()
    # On 3.11 the call of `exec` counts against the limit too.
    get_limit, depth = sys.getrecursionlimit, frames - (sys.version_info < (3, 12))

    def start(run: "Executor", code: "CodeType", namespace: "dict[str, Any]") -> None:
        # CPython skips a frame that has not come to its first traceable instruction.
        hidden = {
            each: (field := memory.int_at(id(each) + first_traceable), field.value)
            for each in _running(sys._getframe())
        }
        for each, (field, _) in hidden.items():
            field.value = len(each.co_code) // 2
        # This is never taken back, so the worker has room whatever limit the script sets.
        remaining.value = get_limit() - depth
        try:
            run(*(code, namespace))  # which 3.11 never specializes, and so always counts
        finally:
            for field, value in hidden.values():
                field.value = value

    # A frame that is one word larger than a chunk gets a new chunk of twice the size. That leaves
    # the room of a thread's first chunk, whose first word is unused.
    more = _CHUNK_WORDS + 1 - memory.frame_words(start.__code__)
    start.__code__ = start.__code__.replace(co_stacksize=start.__code__.co_stacksize + more)
    return start


def _running(frame: "FrameType | None") -> "list[CodeType]":
    return [frame.f_code, *_running(frame.f_back)] if frame else []


class _Memory:
    """Finds fields by changing their values. `ctypes` takes longer to import than most scripts."""

    def __init__(self) -> None:
        api: Any = __import__("_ctypes")
        integer: Any = type("c_int", (api._SimpleCData,), {"_type_": "i"})
        self.int_at = integer.from_address
        pointer = type("c_void_p", (api._SimpleCData,), {"_type_": "P"})
        flags = api.FUNCFLAG_CDECL | api.FUNCFLAG_PYTHONAPI
        function = type("getter", (api.CFuncPtr,), {"_flags_": flags, "_restype_": pointer})
        self._thread: int = function(api.dlsym(api.dlopen(None), "PyThreadState_Get"))()

    def recursion_remaining(self) -> "Any":
        """Return the thread's count of the frames that it may still push."""
        limit, before = sys.getrecursionlimit(), self._ints(self._thread, _THREAD_INTS)
        sys.setrecursionlimit(limit + 77)
        after = self._ints(self._thread, _THREAD_INTS)
        sys.setrecursionlimit(limit)
        [at] = [at for at in before if after[at] == before[at] + 77 and before[at] != limit]
        return self.int_at(self._thread + at)

    def first_traceable(self) -> int:
        """Return the offset in a code object of the index of its first RESUME."""
        code = (lambda: None).__code__
        filler = code.co_code[-2:]
        one, other = (self._fields(code.replace(co_code=filler * n + code.co_code)) for n in (3, 5))
        [at] = [at for at in one if (one[at], other[at]) == (3, 5)]
        return at

    def frame_words(self, code: "CodeType") -> int:
        one, other = (self._fields(code.replace(co_stacksize=n)) for n in (100, 177))
        sizes = [one[at] - 100 for at in one if other[at] == one[at] + 77 and one[at] != 100]
        variables = len({*code.co_varnames, *code.co_cellvars, *code.co_freevars})
        return code.co_stacksize + (sizes[0] if sizes else variables + _FRAME_HEADER_WORDS)

    def _fields(self, code: "CodeType") -> dict[int, int]:
        return self._ints(id(code), type(code).__basicsize__ // 4)

    def _ints(self, address: int, count: int) -> dict[int, int]:
        return {at: self.int_at(address + at).value for at in range(0, 4 * count, 4)}
