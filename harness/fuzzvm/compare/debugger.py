"""Has gdb give the C frames of a crash."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace

from fuzzvm.compare.handover import run_with
from fuzzvm.compare.sides import Side
from fuzzvm.targets.engines import STOCK
from fuzzvm.worker.protocol import Limits

_FRAMES = 24
_SECONDS = 15.0  # most of it goes to reading debug information
_FRAME = re.compile(r"^#\d+ +(\S+) \(.*?\)(?: at (.+:\d+)| from .*)?$", re.MULTILINE)
_ABORTING = re.compile(r"(?:__GI_)?(?:abort|__assert_fail|__assert_rtn)\b")
_BACKTRACE_FOLLOWS = "fuzzvm: backtrace"
_SETTINGS = (
    "set auto-load off",
    "set debuginfod enabled off",
    "set startup-with-shell off",
    "set disable-randomization off",
    "set print address off",
    "set print frame-arguments none",
    "set width 0",
    "handle all nostop noprint pass",
    "handle SIGSEGV SIGBUS SIGABRT SIGILL SIGFPE stop print",
)


def backtrace(
    stock: Side, source: bytes, limits: Limits, *, with_places: bool
) -> Sequence[tuple[str, str]]:
    """Return each frame's function and place, or nothing without gdb or a crash.

    Places and inlined functions take debug information, which is slow to read.
    """
    gdb = shutil.which("gdb")
    if gdb is None or stock.engine != STOCK:
        return []
    steps = *_SETTINGS, "run", rf"echo \n{_BACKTRACE_FOLLOWS}\n", f"backtrace {_FRAMES}"
    command = [gdb, "-nx", "-batch", *["-readnever"] * (not with_places)]
    command += [word for step in steps for word in ("-ex", step)]
    limits = replace(limits, seconds=limits.seconds + _SECONDS)
    outcome = run_with([*command, "--args", str(stock.build.path)], stock, source, limits)
    _, found, frames = outcome.stdout.decode(errors="replace").rpartition(_BACKTRACE_FOLLOWS)
    return below_abort(_FRAME.findall(frames)) if found else []


def below_abort(frames: Sequence[tuple[str, str]]) -> Sequence[tuple[str, str]]:
    """Drop the frames by which the C library ends a process, which are always the same."""
    ends = [at + 1 for at, (function, _) in enumerate(frames) if _ABORTING.match(function)]
    return frames[max(ends, default=0) :]
