"""A timer of microseconds that leaves `signal.alarm` and `setitimer` to the script (Linux)."""

import ctypes
import signal
import struct
import time
from _thread import get_native_id
from collections.abc import Callable

_SIGNAL = signal.SIGURG  # ignored by default, so a late one harms nobody
_SIGEV_THREAD_ID = 4


class Timer:
    def __init__(self, action: Callable[[], None]) -> None:
        """Call it from the main thread, in which `action` then runs."""
        library = ctypes.PyDLL(None, use_errno=True)
        if not hasattr(library, "timer_create"):  # before glibc 2.34
            library = ctypes.PyDLL("librt.so.1", use_errno=True)
        self._set, self._id = library.timer_settime, ctypes.c_void_p()
        event = struct.pack("Piii44x", 0, _SIGNAL, _SIGEV_THREAD_ID, get_native_id())
        if library.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(self._id)):
            raise OSError(ctypes.get_errno(), "timer_create has failed")
        signal.signal(_SIGNAL, lambda *_: action())

    def set(self, seconds: float) -> None:
        """Have the action run once, after this long. Zero stops the timer."""
        whole, nanoseconds = divmod(int(seconds * 1e9), 10**9)
        self._set(self._id, 0, struct.pack("16x2l", whole, nanoseconds), None)
