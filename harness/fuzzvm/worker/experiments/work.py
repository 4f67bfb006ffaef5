"""Notes the program's work: instructions where the machine counts them, or CPU time."""

import ctypes
import os
import struct
import sys

from fuzzvm.worker.experiments import ProgramRun, note
from fuzzvm.worker.experiments.stopwatch import cpu_seconds

_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
_HARDWARE, _INSTRUCTIONS = 0, 1
_WITH_THREADS_IN_USER_MODE = 1 << 1 | 1 << 5 | 1 << 6  # inherit, exclude_kernel, exclude_hv


def start(run: ProgramRun) -> None:
    counter, started = _open_counter(), cpu_seconds()

    def finish() -> None:
        if counter < 0:
            note("work", "ns of CPU time", round((cpu_seconds() - started) * 1e9))
        else:
            note("work", "instructions", int.from_bytes(os.read(counter, 8), sys.byteorder))

    run.afterwards.append(finish)


def _open_counter() -> int:
    """Open the kernel's instruction counter, or return -1, as most virtual machines make it do."""
    if sys.platform != "linux" or not (number := _PERF_EVENT_OPEN.get(os.uname().machine)):
        return -1
    event = struct.pack("IIQ24xQ16x", _HARDWARE, 64, _INSTRUCTIONS, _WITH_THREADS_IN_USER_MODE)
    return int(ctypes.CDLL(None).syscall(number, event, 0, -1, -1, 0))
