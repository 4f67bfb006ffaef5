"""Puts a switch on every guard of tier 1 and tier 2."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mutants.catalogue import SLOW, TIER_1, TIER_2, Mutant
from mutants.csource import indent

FILES = {TIER_1: "Python/generated_cases.c.h", TIER_2: "Python/executor_cases.c.h"}

_INSTRUCTION = re.compile(r"\s*(?:TARGET\((\w+)\)|case (_\w+):) \{")
_PART = re.compile(r"\s*// (_[A-Z0-9_]+)$")
_DEOPT = re.compile(r"\s*DEOPT_IF\((.*), \w+\);")
_IF = re.compile(r"\s*if \((.*)\) \{")
_EXIT = "JUMP_TO_JUMP_TARGET"
_NEVER_FAILS = {
    # Its twin in tier 2 is not listed, because the optimizer can remove the check of the version.
    "t1/LOAD_ATTR_MODULE/3": (
        "the guard before it has matched the version of a combined table's keys, "
        "and whatever empties an entry of such a table resets that version"
    ),
    "t1/STORE_ATTR_WITH_HINT/8": (
        "the guard before it has found the name in a table with general keys, "
        "which is never split, and so loses an entry's key and value together"
    ),
}


@dataclass(frozen=True)
class _Guard:
    instruction: str
    part: str
    """The micro-op that it belongs to."""
    line: int
    condition: re.Match[str]
    emscripten: bool

    @property
    def names(self) -> tuple[str, str]:
        """An instruction of one micro-op does not name it."""
        return self.part, f"_{self.part}"

    def rewrite(self, lines: list[str], template: str) -> None:
        line, (start, end) = lines[self.line], self.condition.span(1)
        lines[self.line] = line[:start] + template.format(line[start:end]) + line[end:]


def drop_guards(lines: list[str], tier: str, first_number: int) -> list[Mutant]:
    """Edit `lines`, and return the mutants in the order of their numbers."""
    mutants: list[Mutant] = []
    counts: Counter[str] = Counter()
    for number, guard in enumerate(list(_guards(lines)), first_number):
        condition = guard.condition[1]
        guard.rewrite(lines, f"({{}}) && !MUTANT({number})")
        counts[guard.instruction] += 1
        name = f"{tier}/{guard.instruction}/{counts[guard.instruction]}"
        description = f"no miss if {condition}"
        mutants.append(Mutant(name, guard.instruction, description, _harmless(name, guard)))
    return mutants


def fail_guards(files: Mapping[str, list[str]], first_number: int) -> list[Mutant]:
    """Make the first guard of each instruction and micro-op fail every time, which only costs time.

    Tier 2's own guards are left out: after one of those, tier 1 would not do the work again.
    """
    mutants: list[Mutant] = []
    shared = {name for each in _guards(files[FILES[TIER_1]]) for name in each.names}
    for tier, effect in (TIER_1, "miss"), (TIER_2, "exit"):
        lines = files[FILES[tier]]
        firsts = {each.instruction: each for each in reversed([*_guards(lines)])}
        for place, guard in reversed(firsts.items()):
            if guard.part in shared and not guard.emscripten:
                guard.rewrite(lines, f"({{}}) || MUTANT({first_number + len(mutants)})")
                mutants.append(Mutant(f"{SLOW}/{effect}/{place}", place, "its guard always fails"))
    return mutants


def _guards(lines: list[str]) -> Iterator[_Guard]:
    instruction = part = ""
    emscripten = False
    for number, line in enumerate(lines):
        if line.lstrip().startswith("#"):
            emscripten = "__EMSCRIPTEN__" in line
        elif match := _INSTRUCTION.match(line):
            instruction = part = match[1] or match[2]
        elif match := _PART.match(line):
            part = match[1]
        elif match := _DEOPT.match(line):
            yield _Guard(instruction, part, number, match, emscripten)
        elif _EXIT in line:
            yield _Guard(instruction, part, *_deciding_if(lines, number), emscripten)


def _deciding_if(lines: list[str], number: int) -> tuple[int, re.Match[str]]:
    """The innermost `if` around a line, passing over those whose condition is a constant."""
    depth = indent(lines[number])
    for above in reversed(range(number)):
        if lines[above].strip() and indent(lines[above]) < depth:
            depth = indent(lines[above])
            if (match := _IF.match(lines[above])) and match[1] not in ("1", "true"):
                return above, match
    raise ValueError(f"the exit on line {number + 1} is under no condition")


def _harmless(name: str, guard: _Guard) -> str:
    """Return why dropping the guard can change no behaviour, or an empty string.

    The reasons are model-labelled, from CPython's source. That no program has shown a guard, or
    that another guard usually covers for it, is no reason.
    """
    if guard.emscripten:
        return "it is compiled only for Emscripten"
    if re.search(r"\beval_frame\b", guard.condition[1]):
        return "it fails only once C code has installed a frame evaluator"
    return _NEVER_FAILS.get(name, "")
