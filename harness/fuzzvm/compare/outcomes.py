"""Compares two outcomes of one program."""

import re
import signal
from collections.abc import Iterator
from itertools import zip_longest

from fuzzvm.compare.verdict import Difference, Kind
from fuzzvm.worker.protocol import Ending, Outcome

NOTHING = "(nothing)"
ASPECTS = "observations", "stdout", "exception", "status", "stderr"
"""The fields of an outcome that are compared, in that order."""

Place = tuple[str, int]
"""An aspect, and which of its lines or values."""

_PLACE_NAMES = {
    "observations": "observation {}",
    "stdout": "stdout line {}",
    "stderr": "stderr line {}",
    "exception": "uncaught exception",
    "status": "exit status",
    "ending": "how it ends",
}

# After "at", as default reprs have it, or of the length and range of a 64-bit heap address.
# Any other hexadecimal number is a result.
_ADDRESS = re.compile(r"0x(?:(?<=\bat 0x)[0-9a-fA-F]{6,16}|(?<!\w0x)[567af][0-9a-f]{11})\b")
_EXCEPTION = re.compile(
    r"\w(?:Error|Warning)\b|Exception(?:Group)?\b|\bStop\w*Iteration\b|\blines="
)
_TOKEN = re.compile(
    r"""(['"])(?:\\.|(?!\1)[^\\])*+\1?|<[^<>]*+>|(?<![\w.<>])[\w.<>]++(?:=|(?=\())|[][(){},]"""
)
_STREAMS = "stdout", "stderr"


def same(one: Outcome, other: Outcome) -> bool:
    return first_difference(one, other) is None


def first_difference(expected: Outcome, actual: Outcome) -> Difference | None:
    """Return where `actual` first differs. A crash or a hang counts before any earlier output."""
    place = next(differing_places(expected, actual), None)
    return place and difference_at(place, expected, actual)


def differing_places(expected: Outcome, actual: Outcome) -> Iterator[Place]:
    if expected.ending is not Ending.FINISHED or actual.ending is not Ending.FINISHED:
        # Output stays in buffers when a process is killed, so only the ending can be compared.
        if not (expected.ending is actual.ending or (expected.met_limit and actual.met_limit)):
            yield "ending", 0
        return
    raises_otherwise = items(expected, "exception") != items(actual, "exception")
    for aspect in ASPECTS:
        if getattr(expected, aspect) != getattr(actual, aspect):
            for index, pair in enumerate(
                zip_longest(items(expected, aspect), items(actual, aspect))
            ):
                if None in pair and raises_otherwise:
                    yield "exception", 0  # one side was cut short, and this is the reason
                elif pair[0] != pair[1]:
                    yield aspect, index


def difference_at(place: Place, expected: Outcome, actual: Outcome) -> Difference:
    aspect, _ = place
    one, other = shown(expected, *place), shown(actual, *place)
    concerned = f"{one} {other}"
    if aspect == "observations" and NOTHING not in (one, other):  # only the part that differs
        at = parting(one, other)
        concerned = " ".join([*enclosing(one, at), *enclosing(other, at)])
    kind = Kind.EXCEPTION if aspect == "exception" or _EXCEPTION.search(concerned) else Kind.RESULT
    if aspect == "ending":
        ending = expected.ending if actual.ending is Ending.FINISHED else actual.ending
        kind = Kind.CRASH if ending is Ending.CRASH else Kind.HANG
    return Difference(kind, place_name(place), one, other, *place)


def place_name(place: Place) -> str:
    aspect, index = place
    return _PLACE_NAMES[aspect].format(index + 1)


def shown(outcome: Outcome, aspect: str, index: int) -> str:
    """Return the text that `outcome` has at the place of a difference."""
    if outcome.ending is not Ending.FINISHED:
        aspect, index = "ending", 0
    lines = items(outcome, aspect)
    if index >= len(lines):
        return NOTHING
    if aspect in _STREAMS:
        line = lines[index]
        return line.removesuffix("\n") if line.endswith("\n") else f"{line} (no newline)"
    return lines[index]


def parting(one: str, other: str) -> int:
    """Return the length of the common prefix of two texts."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def enclosing(snapshot: str, at: int) -> list[str]:
    """Return the class names and `field=` labels that lead to position `at` of a snapshot."""
    path: list[list[str]] = [[]]
    for token in _TOKEN.finditer(snapshot):
        if token.start() > at:
            break
        text = token[0]
        if text in ("(", "[", "{"):
            path.append([])
        elif text in (")", "]", "}"):
            path = path[:-1] or [[]]
        elif text == ",":
            path[-1] = []
        elif text[0] not in "'\"":
            path[-1].append(text)
    return [name for level in path for name in level]


def normalize(text: str) -> str:
    return _ADDRESS.sub("0xADDRESS", text) if "0x" in text else text


def items(outcome: Outcome, aspect: str) -> list[str]:
    """Return the lines or values of one aspect, with addresses taken out."""
    if aspect in _STREAMS:
        text = normalize(getattr(outcome, aspect).decode(errors="surrogateescape"))
        return re.findall(r"[^\n]*\n|[^\n]+", text)
    if aspect == "observations":
        return [normalize(observation) for observation in outcome.observations]
    if aspect == "exception":
        return [] if outcome.exception is None else [normalize(outcome.exception)]
    if aspect == "status":
        return [str(outcome.status)]
    if outcome.ending is Ending.CRASH:
        return [f"crashes ({signal.strsignal(-outcome.status)})"]
    return [f"meets the {outcome.ending}" if outcome.met_limit else "finishes"]
