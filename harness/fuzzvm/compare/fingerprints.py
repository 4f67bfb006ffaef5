"""What tells one crash from another, in terms that survive the deletion of other code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, takewhile
from pathlib import PurePosixPath
from typing import Self

from fuzzvm.compare.sides import Side
from fuzzvm.targets.engines import STOCK
from fuzzvm.worker.protocol import Outcome, Program, Script

_TOP_FRAMES = 2  # those further down depend on how the script makes its call

_COMPLAINTS = (
    r"(?:ERROR|WARNING): (\w+Sanitizer: [\w-]+)",
    r": (runtime error: [a-z ]+)",
    r"(\w+: Assertion\b.* failed)",
    r"(Assertion failed: .*?, function \w+)",
    r"(?m)^(?:\w+\(\): |double free |corrupted |\*\*\* .* \*\*\*: ).*(?=\n(?:\Z|Fatal))",  # glibc
    # faulthandler begins its report of any signal with the same words.
    r"(Fatal Python error: (?!Segmentation fault|Abort|Bus error|Illegal ins|Floating)[^:\n]+)",
)
"""What a dying process may say of the cause. One may lead to the next, so the first counts."""
_SANITIZER_REPORT = re.compile(
    r"^(?:(?:==\d+==)?(?:ERROR|WARNING): \w+Sanitizer|\S+: runtime error: )"
    r"(?:.*?^SUMMARY: [^\n]*|.*)",
    re.MULTILINE | re.DOTALL,
)
_SANITIZER_FRAME = re.compile(r"^ +#\d+ 0x\w+ in (\S+)(?: (\S+:\d+))?", re.MULTILINE)
_C_FRAME = re.compile(r"""^  Binary file ["'](.*)["'](?:, at (\w*)([+-]0x\w+))? \[""", re.MULTILINE)
_PYTHON_STACK = re.compile(r"^(?:Current thread|Stack) .*\n((?:  .*\n)*)", re.MULTILINE)
_C_LIBRARY = "libc.", "libpthread.", "libsystem_"


@dataclass(frozen=True)
class Fingerprint:
    """A field that is None, and the frames and lines beyond those given, match anything."""

    signal: int | None = None
    complaint: str | None = None
    """The failed assertion, the fatal error or the sanitizer's kind of error. Empty if none."""
    frames: tuple[str, ...] = ()
    """The top C frames, if a sanitizer or faulthandler has printed them."""
    lines: tuple[str, ...] = ()
    """The text of the script's lines that were running, innermost first."""

    @classmethod
    def of(cls, crash: Outcome, subject: Program | Script) -> Self:
        """Read a crash's stderr, which has the most to say on a side that is `located`."""
        said, complaint = crash.stderr.decode(errors="replace"), complaint_in(crash)
        frames = [function for function, _ in sanitizer_frames(said)]
        if not complaint:  # which says more than the frames that have raised it
            stack = dropwhile(lambda it: it[0].startswith(_C_LIBRARY), faulthandler_frames(said))
            frames = [name for _, name in stack]
        return cls(-crash.status, complaint, lines=_lines(said, subject)).with_frames(frames)

    @classmethod
    def common(cls, seen: Sequence["Fingerprint"]) -> Self:
        """Return what several runs of one crash agree on."""
        signals, complaints = {it.signal for it in seen}, {it.complaint for it in seen}
        return cls(
            signals.pop() if len(signals) == 1 else None,
            complaints.pop() if len(complaints) == 1 else None,
            _common_start([it.frames for it in seen]),
            _common_start([it.lines for it in seen]),
        )

    def admits(self, other: "Fingerprint") -> bool:
        return (
            self.signal in (None, other.signal)
            and self.complaint in (None, other.complaint)
            and other.frames[: len(self.frames)] == self.frames
            and other.lines[: len(self.lines)] == self.lines
        )

    def with_frames(self, frames: Sequence[str]) -> Self:
        return replace(self, frames=(*frames[:_TOP_FRAMES],))


def located(side: Side) -> Side:
    """Return the side with faulthandler on, so that a crash says where it is."""
    if side.engine == STOCK:
        return replace(side, switches=(*side.switches, ("PYTHONFAULTHANDLER", "1")))
    return side.under(("locate",))


def complaint_in(crash: Outcome) -> str:
    said = crash.stderr.decode(errors="replace")
    return next((found[-1] for each in _COMPLAINTS if (found := re.findall(each, said))), "")


def sanitizer_report(said: str) -> str:
    return found[0] if (found := _SANITIZER_REPORT.search(said)) else ""


def sanitizer_frames(said: str) -> list[tuple[str, str]]:
    """Return the functions and places of the bad access, without those that freed the memory."""
    return _SANITIZER_FRAME.findall(sanitizer_report(said).partition("\n\n")[0])


def faulthandler_frames(said: str) -> list[tuple[str, str]]:
    """Return the binary and the name of each C frame that faulthandler prints from 3.14 on.

    It names only exported functions. The others are offsets, for `addr2line`.
    """
    stack = [(PurePosixPath(path).name, *rest) for path, *rest in _C_FRAME.findall(said)]
    # The handler's own frames come first, and then the C library's return from a signal.
    start = next((at + 1 for at, each in enumerate(stack) if each[0] != stack[0][0]), 0)
    return [(binary, name or binary + offset) for binary, name, offset in stack[start:]]


def _lines(said: str, subject: Program | Script) -> tuple[str, ...]:
    file, source = subject.path.encode("ascii", "backslashreplace").decode(), subject.source or ""
    source = source.decode(errors="replace") if isinstance(source, bytes) else source
    stack = "".join(_PYTHON_STACK.findall(said)[-1:])
    numbers = re.findall(rf'^  File "{re.escape(file)}", line (\d+) ', stack, re.MULTILINE)
    lines = source.split("\n")
    return tuple("".join(lines[int(each) - 1 : int(each)]).strip() for each in numbers)


def _common_start(rows: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    columns = takewhile(lambda column: len({*column}) == 1, zip(*rows, strict=False))
    return tuple(column[0] for column in columns)
