"""Has a reproducer crash once more, for what a C programmer wants to know of it."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from fuzzvm.causes.evidence import Crash
from fuzzvm.compare import Side
from fuzzvm.compare.debugger import backtrace, below_abort
from fuzzvm.compare.fingerprints import (
    faulthandler_frames,
    located,
    sanitizer_frames,
    sanitizer_report,
)
from fuzzvm.inputs.source import encode
from fuzzvm.worker.protocol import Ending, Limits

_TRIES = 8  # a memory error comes and goes with the heap's layout
_FRAMES = 12
_REPORT_LINES = 80

_ASSERTION = re.compile(
    r"^.*(?:: Assertion\b.* failed|Assertion failed: |Fatal Python error: ).*"
    r"|^(?:\w+\(\): |double free |corrupted |\*\*\* .* \*\*\*: ).*(?=\n\Z)",  # glibc's last words
    re.MULTILINE,
)


def examine_crash(side: Side, reproducer: str, limits: Limits) -> Crash:
    """`side` is where the reproducer was proved to crash. What cannot be had is left empty."""
    source, limits, target = encode(reproducer), replace(limits, confined=True), side.runner.target
    said = _last_words(side, source, limits)
    frames = sanitizer_frames(said) or backtrace(side, source, limits, with_places=True)
    if not frames and target.series >= (3, 14):
        stack = faulthandler_frames(_last_words(located(side), source, limits))
        frames = [(name, "") for _, name in stack]
    return Crash(
        assertion="\n".join(_ASSERTION.findall(said)[-2:]) or None,  # one may lead to the other
        frames=tuple(_frame(*each) for each in below_abort(frames)[:_FRAMES]),
        sanitizer_report="\n".join(sanitizer_report(said).splitlines()[:_REPORT_LINES]) or None,
        configure=target.configure,
        commit=target.commit,
    )


def _last_words(side: Side, source: bytes, limits: Limits) -> str:
    """Return the stderr of the first run that crashes."""
    for heap_seed in range(_TRIES):
        outcome = side.run(side.runner.alone("repro.py", source), limits, heap_seed)
        if outcome.ending is Ending.CRASH:
            return outcome.stderr.decode(errors="replace")
        if outcome.met_limit:
            break
    return ""


def _frame(function: str, place: str) -> str:
    return f"{function} at {PurePosixPath(place).name}" if place else function
