"""Draws a signature from evidence. Findings whose evidence agrees in these parts are one cause.

Where the experiments point at nothing, the name says more rather than less. Then a cause may get
two names, which costs a look. Two causes with one name would hide a new bug behind a known one.
"""

from fuzzvm.causes.evidence import PROMOTED, Evidence
from fuzzvm.causes.scaffolding import telling
from fuzzvm.compare import Blame, Divergence, Kind

# From the most telling. A program that replaces `__code__` may store an attribute on its way.
_CHANGES = (
    "__code__",
    "__class__",
    "__init__",
    "__defaults__",
    "__bases__",
    "class",
    "globals",
    "callee-globals",
    "namespace",
    "module",
)
# Hardly any program has one of these without need, and it says more than an instruction.
_RARE = {"collector", "private-builtins", "replaced-code", "tracing"}
_SUSPECTS = 3
_ALIKE = {"UnboundLocalError": "NameError"}  # dropping an assignment turns one into the other


def signature_of(divergence: Divergence, evidence: Evidence, words: tuple[str, str]) -> str:
    """`words` are the first in which the sides differ, for when there is nothing else to go by."""
    start: list[str] = [divergence.blame]
    cures = [site.instruction for site in evidence.sites]
    if divergence.blame is Blame.VM:
        start.append(divergence.suspect)
    if evidence.guard:  # whatever comes of going on without it
        return " ".join([*start, *evidence.fault, f"unguarded:{evidence.guard}"])
    if "replaced-code" in evidence.circumstances and not telling(cures):
        return " ".join([*start, "replaced-code"])  # any constant of the other code will do
    if "private-builtins" in evidence.circumstances and evidence.fault == (PROMOTED,):
        # The same as with no cure: such code is often in a string, which no experiment reaches.
        return " ".join([*start, "private-builtins"])
    if evidence.symptom == "stale-position" and evidence.fault:  # whoever looks, and however
        return " ".join([*start, *evidence.fault, evidence.symptom])
    if evidence.symptom == "finalizes":  # whatever the finalizer does to invalidate the trace
        return " ".join([*start, *evidence.fault, "in:finalizer"])
    # Whether a confusion of types crashes is up to the heap, so a cure says more.
    if divergence.kind in (Kind.CRASH, Kind.HANG) and not evidence.fault:
        start.append(divergence.kind)
    if evidence.symptom == "missed-handler":  # whatever raises, and wherever
        return " ".join([*start, evidence.symptom])

    change = [f"after:{each}" for each in _CHANGES if _was_missed(each, divergence, evidence)][:1]
    raises = [name if evidence.fault else _ALIKE.get(name, name) for name in evidence.raises]
    raising = [f"raising:{name}" for name in dict.fromkeys(raises)]
    if "no-memory" in evidence.circumstances or (
        change and "RecursionError" not in evidence.raises
    ):
        raising = []  # it is only what the new state of things leads to
    if change == ["after:__bases__"] and evidence.fault:
        change = ["after:class"]  # to a version or a watcher, one change to a class is like another
    circumstances = [each.replace("finalizer", "in:finalizer") for each in evidence.circumstances]
    if evidence.hidden and change and change != ["after:namespace"]:
        # The belief is known, and so is what broke it. Who made the change is incidental.
        circumstances = [each for each in circumstances if each != "in:finalizer"]
    how = [*(raising or change), *filter(None, [evidence.symptom]), *circumstances]
    return " ".join([*start, *([*_where(evidence), *how] or [f"says:{'/'.join(words)}"])])


def _was_missed(change: str, divergence: Divergence, evidence: Evidence) -> bool:
    if evidence.symptom == "leak":  # the change only lets go of the object
        return False
    if change == "__code__" and "replaced-code" in evidence.circumstances:  # before it was warm too
        return False
    if divergence.blame is Blame.RUNTIME and evidence.circumstances:  # which is how it came about
        return False
    if divergence.kind is Kind.CRASH and "finalizer" in evidence.circumstances:
        return PROMOTED in evidence.fault and change in evidence.changes  # else any invalidation
    # A new global or attribute is only a new operand, except to the instruction that reads it.
    readers = {"namespace": (PROMOTED, "LOAD_GLOBAL"), "module": ("LOAD_ATTR_MODULE",)}
    if change in readers and evidence.fault and "finalizer" not in evidence.circumstances:
        return change in evidence.changes and evidence.fault[0].startswith(readers[change])
    return change in evidence.changes


def _where(evidence: Evidence) -> list[str]:
    if not evidence.fault:
        rare = _RARE & {*evidence.circumstances}
        is_reworded = (evidence.symptom or "").startswith("says:")
        if evidence.starts_at_entry and not evidence.needs_optimizer and evidence.symptom:
            return ["function-entry"]  # of any function
        if rare or is_reworded or not evidence.suspects:
            return []
        # A guess, which must not pass for the fault that an experiment has found in another bug.
        return [f"near:{','.join(evidence.suspects[:_SUSPECTS])}"]
    is_guard = evidence.fault[0].startswith("_")
    of_a_global = any(site.instruction.startswith("LOAD_GLOBAL") for site in evidence.hidden)
    return [
        *[PROMOTED] * (is_guard and of_a_global),
        *(name.replace("_NOT_NONE", "_NONE") for name in evidence.fault),
    ]
