"""Compares two outcomes of one program."""

import re
import signal
from itertools import zip_longest

from fuzzvm.compare.verdict import Difference, Kind
from fuzzvm.worker.protocol import Ending, Outcome

NOTHING = "(nothing)"

# After "at", as default reprs have it, or of the length and range of a 64-bit heap address.
# Any other hexadecimal number is a result.
_ADDRESS = re.compile(r"(?<=\bat )0x[0-9a-fA-F]{6,16}\b|\b0x[567af][0-9a-f]{11}\b")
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
    """How `actual` departs from `expected`. A crash or a hang outranks whatever came before it."""
    if expected.ending is not Ending.FINISHED or actual.ending is not Ending.FINISHED:
        # Output stays in buffers when a process is killed, so only the ending can be compared.
        if expected.ending is actual.ending or (expected.met_limit and actual.met_limit):
            return None
        ending = expected.ending if actual.ending is Ending.FINISHED else actual.ending
        kind = Kind.CRASH if ending is Ending.CRASH else Kind.HANG
        return _difference(kind, "ending", 0, expected, actual)

    for aspect in ("observations", "stdout", "exception", "status", "stderr"):
        if getattr(expected, aspect) == getattr(actual, aspect):
            continue
        pairs = zip_longest(_items(expected, aspect), _items(actual, aspect))
        for index, (one, other) in enumerate(pairs):
            if one != other:
                if None in (one, other) and _items(expected, "exception") != _items(
                    actual, "exception"
                ):  # one side was cut short, and the exception is the reason
                    return _difference(Kind.EXCEPTION, "exception", 0, expected, actual)
                concerned = f"{one} {other}"
                if aspect == "observations" and one and other:  # only the part that differs
                    at = parting(one, other)
                    concerned = " ".join([*enclosing(one, at), *enclosing(other, at)])
                raised = aspect == "exception" or _EXCEPTION.search(concerned)
                kind = Kind.EXCEPTION if raised else Kind.RESULT
                return _difference(kind, aspect, index, expected, actual)
    return None


def shown(outcome: Outcome, aspect: str, index: int) -> str:
    """What `outcome` has at the place of a difference."""
    if outcome.ending is not Ending.FINISHED:
        aspect, index = "ending", 0
    items = _items(outcome, aspect)
    if index >= len(items):
        return NOTHING
    if aspect in _STREAMS:
        line = items[index]
        return line.removesuffix("\n") if line.endswith("\n") else f"{line} (no newline)"
    return items[index]


def parting(one: str, other: str) -> int:
    """The length of the text with which both begin."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def enclosing(snapshot: str, at: int) -> list[str]:
    """The class names and `field=` labels that lead to position `at` of a snapshot."""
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


def _difference(
    kind: Kind, aspect: str, index: int, expected: Outcome, actual: Outcome
) -> Difference:
    place = {
        "observations": f"observation {index + 1}",
        "stdout": f"stdout line {index + 1}",
        "stderr": f"stderr line {index + 1}",
        "exception": "uncaught exception",
        "status": "exit status",
        "ending": "how it ends",
    }[aspect]
    return Difference(
        kind, place, shown(expected, aspect, index), shown(actual, aspect, index), aspect, index
    )


def _items(outcome: Outcome, aspect: str) -> list[str]:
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
