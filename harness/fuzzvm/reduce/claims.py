"""Finds assertions about a value that hold on the reference and fail on the tested engine."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from fuzzvm.compare import Comparison, Side
from fuzzvm.inputs.source import encode
from fuzzvm.reduce.symptom import SHIFT, may_see_lines
from fuzzvm.worker.snippets import text_of

_Aspects = dict[tuple[str, str], set[str]]
"""By expression and word. There are several literals if the check is reached several times."""

_THIS_LINE = "(lambda: 0).__code__.co_firstlineno"


@dataclass(frozen=True)
class Claim:
    text: str
    subject: str
    """The expression that it is about."""


def claims(comparison: Comparison, before: str, name: str, after: str) -> Iterator[Claim]:
    """Yield assertions about the variable `name` between two pieces of source, simplest first.

    A line number is asserted as a distance, so that the lines above the code can change.
    """
    # It takes one line, as the assertion will: exceptions carry line numbers.
    code = f"{text_of('aspects')}\nrecord(value, {name!r})"
    hooks = [hook for hook in ("settrace", "setprofile") if hook in before + after]
    unhook = "".join(f"__import__('sys').{hook}(None); " for hook in hooks)  # or they would see it
    reference, tested = comparison.reference, comparison.tested
    if "builtins" in before:  # it may replace some that the recording needs
        reference, tested = reference.under(("restoring",)), tested.under(("restoring",))
        unhook = "__restore__(); " + unhook
    recording = f"{before}{unhook}exec({code!a}, {{'value': {name}}}){after}"
    right = shifted = _aspects(comparison, reference, recording)
    wrong = _aspects(comparison, tested, recording)
    if may_see_lines(before + after) or any(".tb_lineno" in subject for subject, _ in right):
        shifted = {}  # to be learned if a number is claimed
    fragile = []
    for claim, key in _differences(right, wrong):
        if not shifted and re.search(r"\d", claim.text.replace(claim.subject, "")):
            shifted = _aspects(comparison, reference, "\n" * SHIFT + recording)
        if not shifted or shifted.get(key) == right.get(key):
            yield claim
        elif (line := _whole(right.get(key))) and _whole(shifted.get(key)) == line + SHIFT:
            distance = before.count("\n") + 1 - line
            yield Claim(f"{_THIS_LINE} - {claim.subject} == {distance}", claim.subject)
        else:
            fragile.append(claim)
    yield from fragile


def _differences(right: _Aspects, wrong: _Aspects) -> Iterator[tuple[Claim, tuple[str, str]]]:
    for key, literals in right.items():
        (subject, word), others = key, wrong.get(key, set())
        if word and not others:
            yield Claim(f"{word!a} in {subject}", subject), key
        elif not word and len(literals) == 1:
            [literal] = literals
            if any(ast.literal_eval(literal) != ast.literal_eval(each) for each in others):
                relation = "is" if literal in ("None", "True", "False") else "=="
                yield Claim(f"{subject} {relation} {literal}", subject), key
    for subject, word in wrong:
        if word and (subject, word) not in right:
            yield Claim(f"{word!a} not in {subject}", subject), (subject, word)


def _whole(literals: set[str] | None) -> int | None:
    """Return the number if `literals` is exactly one natural number."""
    text = " ".join(literals or ())
    return int(text) if text.isdecimal() else None


def _aspects(comparison: Comparison, side: Side, recording: str) -> _Aspects:
    # The file has another name here, so that an answer which holds the name cannot pass.
    outcome = comparison.run(side, side.runner.alone("recording.py", encode(recording)))
    found: _Aspects = {}
    for line in re.findall(rb"^aspect (\(.*\))$", outcome.stdout, re.MULTILINE):
        subject, literal, word = ast.literal_eval(line.decode())
        found.setdefault((subject, word), set()).add(literal)
    return found
