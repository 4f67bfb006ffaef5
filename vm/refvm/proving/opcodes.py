"""Tries each use of each opcode: does the plain tier print what CPython prints, for each snippet?

A use is proved if it has run in a check that passed, and is not blamed for one that failed.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from ..host.assembler import OPCODES
from ..interpreter.code import Code
from ..interpreter.uses import FINALIZER, TABLES, Recorder, opcode_of, uses_in
from ..machine import Machine
from ..proof import Proof
from .isolation import CRASHES, HANGS, Result, isolated
from .sites import nested
from .transcripts import compiled, parts_of, printed, snippets

# The interpreter writes these into code by itself, or keeps them for its own frames.
_NEVER_COMPILED = "CACHE ENTER_EXECUTOR EXIT_INIT_CHECK INTERPRETER_EXIT RESERVED TRACE_RECORD"
COMPILED = sorted(
    name for name in OPCODES.keys() - _NEVER_COMPILED.split() if "INSTRUMENTED" not in name
)
_ROUNDS = 6
_BUDGET = 2_000_000
_TOOL = 4  # a sys.monitoring id with no conventional owner


@dataclass(frozen=True)
class _Check:
    """How one part of a snippet went."""

    source: str
    uses: frozenset[str]
    difference: str = ""
    # Why it speaks neither for its uses nor against them, as when the VM has abstained.
    doubt: str = ""


class _Snippet(NamedTuple):
    title: str
    parts: Sequence[str]


def _try(parts: Sequence[str]) -> Iterator[tuple[str, Any]]:
    """Run a snippet natively and then in the VM, and yield what each part does."""
    codes = compiled(parts)
    # Monitored code stays generic, so a patch that breaks a specialization costs no opcode.
    with suppress(ValueError):
        sys.monitoring.use_tool_id(_TOOL, "refvm")
    for code in [each for part in codes for each in nested(part)]:
        sys.monitoring.set_local_events(_TOOL, code, sys.monitoring.events.INSTRUCTION)
    for text in printed(codes, exec):
        yield "native", text
    with Machine(budget=_BUDGET, fault="", proof=Proof()) as machine:
        recorder = Recorder(machine)
        try:
            for text in printed(compiled(parts), machine.execute):
                yield "vm", (text, *recorder.take())
        except Exception as error:
            yield "vm", (repr(error), *recorder.take())


def _checks_in(snippet: _Snippet, result: Result) -> Iterator[_Check]:
    """Yield a check for each part that has run to its end in the VM."""
    native, virtual = ([v for k, v in result.items if k == side] for side in ("native", "vm"))
    for at, (expected, (actual, uses, abstention)) in enumerate(zip(native, virtual, strict=False)):
        source = f"`{snippet.parts[at]}`" if at else f"the snippet {snippet.title!r}"
        if abstention or expected == actual:
            yield _Check(source, frozenset(uses), doubt=abstention)
            continue
        if FINALIZER in uses and sorted(expected.split("\n")) == sorted(actual.split("\n")):
            uses = [FINALIZER]  # Only the order differs, which takes a finalizer to see.
        yield _Check(source, frozenset(uses), f"the VM differs from CPython on {source}")


def _blamed(checks: Sequence[_Check]) -> dict[str, str]:
    """Return a use for each check that failed: the one whose checks fail most often."""
    voting = [each for each in checks if not each.doubt]
    runs = Counter(use for each in voting for use in each.uses)
    failed, blamed = [each for each in voting if each.difference and each.uses], {}
    while failed:
        failures = Counter(use for each in failed for use in sorted(each.uses))
        worst = max(failures, key=lambda use: failures[use] / runs[use])
        blamed[worst] = next(each.difference for each in failed if worst in each.uses)
        failed = [each for each in failed if worst not in each.uses]
    return blamed


def _sift(snippet: _Snippet, result: Result) -> tuple[list[_Check], _Snippet | None]:
    """Return the checks that count, and what is left to try again.

    A check that fails may upset those after it, so their failures count only without it.
    """
    ran = [*_checks_in(snippet, result)]
    flawed = [at for at, each in enumerate(ran) if each.difference or each.doubt]
    upset = {at for at in flawed[1:] if ran[at].difference}
    checks, dropped = [each for at, each in enumerate(ran) if at not in upset], {*flawed} - upset
    problem = next(filter(None, (each.difference for each in ran)), "")
    if is_fatal := result.failure in (CRASHES, HANGS):
        natives = sum(side == "native" for side, _ in result.items)
        dropped.add(natives if natives < len(snippet.parts) else len(ran))
        problem = f"{result.failure}, in the snippet {snippet.title!r}"
        codes = (Code(code, Machine()) for part in compiled(snippet.parts) for code in nested(part))
        uses = frozenset(use for code in codes for use in uses_in(code).values())
        checks.append(_Check(problem, uses, doubt=problem))
    if problem and ran and 0 not in flawed:  # What the module does shows only in the checks.
        checks[0] = replace(checks[0], doubt=problem)
    parts = [each for at, each in enumerate(snippet.parts) if at not in dropped]
    goes_on = (upset or is_fatal) and 0 not in dropped
    return checks, snippet._replace(parts=parts) if goes_on else None


def _run_snippets() -> list[_Check]:
    pending = [_Snippet(title, parts_of(text)) for _, title, text in snippets()]
    checks: dict[tuple[str, str], _Check] = {}
    for _ in range(_ROUNDS):
        results = isolated([partial(_try, each.parts) for each in pending])
        sifted = [*map(_sift, pending, results)]
        for snippet, (counted, _) in zip(pending, sifted, strict=True):
            checks = {(snippet.title, each.source): each for each in counted} | checks
        pending = [rest for _, rest in sifted if rest]
    return [*checks.values()]


def prove_opcodes() -> dict[str, str]:
    """Return each use that is not proved, with the reason."""
    checks = _run_snippets()
    passed = {use for e in checks if not (e.difference or e.doubt) for use in e.uses}
    listed = [f"{name} {entry}" for name, table in TABLES.items() for entry in table]
    reasons = dict.fromkeys([*COMPILED, *listed], "no snippet shows what it does")
    for check in checks:
        uses = {*check.uses, *map(opcode_of, check.uses)}
        reasons |= dict.fromkeys(uses, check.difference or check.doubt)
    reasons |= dict.fromkeys(
        {*COMPILED} - {*Machine.dialect.instructions}, "the VM has no definition of it"
    )
    proved = {*passed, *map(opcode_of, passed)}
    unproved = {use: why for use, why in reasons.items() if use not in proved} | _blamed(checks)
    return {
        use: why
        for use, why in sorted(unproved.items())
        if not use.endswith("_INVALID") and (use in COMPILED or opcode_of(use) not in unproved)
    }
