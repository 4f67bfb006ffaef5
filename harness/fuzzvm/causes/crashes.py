"""Has a reproducer crash once more, for what a C programmer wants to know of it."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from fuzzvm.causes.evidence import Crash
from fuzzvm.causes.handover import run_with
from fuzzvm.compare import Side
from fuzzvm.inputs.source import encode
from fuzzvm.targets.engines import STOCK
from fuzzvm.worker.protocol import Ending, Limits

_TRIES = 8  # a memory error comes and goes with the heap's layout
_FRAMES = 12
_REPORT_LINES = 80
_GDB_SECONDS = 15.0  # most of it goes to reading debug information

_ASSERTION = re.compile(
    r"^.*(?:: Assertion\b.* failed|Assertion failed: |Fatal Python error: ).*"
    r"|^(?:\w+\(\): |double free |corrupted |\*\*\* .* \*\*\*: ).*(?=\n\Z)",  # glibc's last words
    re.MULTILINE,
)
_SANITIZER = re.compile(
    r"^(?:(?:==\d+==)?(?:ERROR|WARNING): \w+Sanitizer|\S+: runtime error: )"
    r"(?:.*?^SUMMARY: [^\n]*|.*)",
    re.MULTILINE | re.DOTALL,
)
_SANITIZER_FRAME = re.compile(r"^ +#\d+ 0x\w+ in (\S+)(?: (\S+:\d+))?", re.MULTILINE)
_GDB_FRAME = re.compile(r"^#\d+ +(\S+) \(.*?\)(?: at (.+:\d+)| from .*)?$", re.MULTILINE)
_FAULTHANDLER_FRAME = re.compile(
    r"""^  Binary file ["'](.*)["'](?:, at (\w*)([+-]0x\w+))? \[""", re.MULTILINE
)
_ABORTING = re.compile(r"(?:__GI_)?(?:abort|__assert_fail|__assert_rtn)\b")

_BACKTRACE_FOLLOWS = "fuzzvm: backtrace"
_GDB_SETTINGS = (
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


def examine_crash(side: Side, reproducer: str, limits: Limits) -> Crash:
    """`side` is where the reproducer was proved to crash. What cannot be had is left empty."""
    source, limits, target = encode(reproducer), replace(limits, confined=True), side.runner.target
    said = _last_words(side, source, limits)
    report = _SANITIZER.search(said)
    frames = _sanitizer_frames(report[0]) if report else []
    frames = frames or _gdb_frames(side, source, limits)
    frames = frames or _faulthandler_frames(side, source, limits)
    return Crash(
        assertion="\n".join(_ASSERTION.findall(said)[-2:]) or None,  # one may lead to the other
        frames=tuple(_below_abort(frames)[:_FRAMES]),
        sanitizer_report="\n".join(report[0].splitlines()[:_REPORT_LINES]) if report else None,
        configure=target.configure,
        commit=target.commit,
    )


def _last_words(side: Side, source: bytes, limits: Limits) -> str:
    """The stderr of the first run that crashes."""
    for heap_seed in range(_TRIES):
        outcome = side.run(side.runner.alone("repro.py", source), limits, heap_seed)
        if outcome.ending is Ending.CRASH:
            return outcome.stderr.decode(errors="replace")
        if outcome.met_limit:
            break
    return ""


def _sanitizer_frames(report: str) -> list[str]:
    """Of the bad access. Later paragraphs tell where the memory was freed and allocated."""
    return [_frame(*each) for each in _SANITIZER_FRAME.findall(report.partition("\n\n")[0])]


def _gdb_frames(side: Side, source: bytes, limits: Limits) -> list[str]:
    gdb, target = shutil.which("gdb"), side.runner.target
    if gdb is None or side.engine != STOCK:
        return []
    steps = *_GDB_SETTINGS, "run", rf"echo \n{_BACKTRACE_FOLLOWS}\n", f"backtrace {2 * _FRAMES}"
    command = [gdb, "-nx", "-batch", *(word for step in steps for word in ("-ex", step))]
    limits = replace(limits, seconds=limits.seconds + _GDB_SECONDS)
    outcome = run_with([*command, "--args", str(target.path)], side, source, limits)
    _, found, backtrace = outcome.stdout.decode(errors="replace").rpartition(_BACKTRACE_FOLLOWS)
    return [_frame(*each) for each in _GDB_FRAME.findall(backtrace)] if found else []


def _faulthandler_frames(side: Side, source: bytes, limits: Limits) -> list[str]:
    """It names only exported functions. The others are offsets, for `addr2line`."""
    if side.runner.target.series < (3, 14):
        return []
    dumping = replace(side, switches=(*side.switches, ("PYTHONFAULTHANDLER", "1")))
    stack = _FAULTHANDLER_FRAME.findall(_last_words(dumping, source, limits))
    # The handler's own frames come first, and then the C library's return from a signal.
    start = next((at + 1 for at, each in enumerate(stack) if each[0] != stack[0][0]), 0)
    return [name or PurePosixPath(binary).name + offset for binary, name, offset in stack[start:]]


def _frame(function: str, place: str) -> str:
    return f"{function} at {PurePosixPath(place).name}" if place else function


def _below_abort(frames: Sequence[str]) -> Sequence[str]:
    """Without the frames by which the C library ends a process, which are always the same."""
    ends = [at + 1 for at, frame in enumerate(frames) if _ABORTING.match(frame)]
    return frames[max(ends, default=0) :]
