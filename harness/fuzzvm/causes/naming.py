"""Draws a signature from evidence. Findings with one signature are one cause.

In doubt a name says more rather than less. A cause may then get two names, which costs a look,
whereas two causes with one name would hide a new bug behind a known one.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzvm.causes.evidence import PROMOTED, TYPE_GUARD, Evidence
from fuzzvm.causes.scaffolding import telling
from fuzzvm.compare import Blame

_EVENTS = {
    "__code__": "__code__",
    "__class__": "__class__",
    "__init__": "__init__",
    "__defaults__": "__defaults__",
    "__bases__": "class",  # to a version or a watcher, one change to a class is like another
    "class": "class",
    "globals": "globals",
    "callee-globals": "callee-globals",
    "namespace": "namespace",
    "module": "module",
}
"""What each change is called, the most telling first. A program may make several on its way."""
_READERS = {"namespace": (PROMOTED, "LOAD_GLOBAL"), "module": ("LOAD_ATTR_MODULE",)}
"""To any other instruction than these, a new global is only a new operand."""
_NAMESPACES = {"namespace", "globals", "callee-globals"}
_SUSPECTS = 3


def _curing_sites(evidence: Evidence) -> list[str]:
    return sorted({site.instruction for site in evidence.sites})


def _unguarded_change(evidence: Evidence) -> list[str]:
    """Return the first site that notices a change in tier 1, unless the belief is in one."""
    noticing = telling(evidence.missed_in_tier_one) if evidence.changes else []
    return [evidence.believed_at] if evidence.believed_at in noticing else noticing[:1]


def _promotion(evidence: Evidence) -> list[str]:
    """A global that is taken for a constant stays stale however its value is hidden."""
    is_stale = evidence.needs_optimizer and _NAMESPACES.intersection(evidence.changes)
    has_cure = any(each.startswith("LOAD_GLOBAL") for each in _curing_sites(evidence))
    return [PROMOTED] if is_stale and has_cure else []


def _is_disturbed(evidence: Evidence) -> bool:
    """Return whether the program changes anything but its own variables, or uses a hook."""
    return bool({*evidence.changes} - {"namespace"} or evidence.circumstances)


def _circumstances(evidence: Evidence) -> list[str]:
    return [each.replace("finalizer", "in:finalizer") for each in evidence.circumstances]


def _none(evidence: Evidence) -> list[str]:
    return []


class _Row(NamedTuple):
    fault: Callable[[Evidence], Sequence[str]]
    """Gives what is at fault, or nothing if the row does not apply."""
    conditions: Callable[[Evidence], Sequence[str]] | None = None
    """The rest of the name, where whatever else the program does is incidental."""
    blames: tuple[Blame, ...] = (*Blame,)


_TABLE = (
    # Every reader misses the change, so the one that the program uses is not at fault.
    _Row(lambda e: [f"misses:{e.missed_everywhere}"] * bool(e.missed_everywhere), _none),
    # An error that hot code raises escapes its handler, whatever raises it.
    _Row(lambda e: ["missed-handler"] * (e.symptom == "missed-handler"), _none),
    # The instruction was running when its frame showed an earlier position.
    _Row(lambda e: e.inspected_in * (e.symptom == "stale-position"), lambda _: ["stale-position"]),
    # No frame is looked at, so it is an error that has the position, and all errors exit alike.
    _Row(
        lambda e: ["misplaced-error"] * (e.symptom == "stale-position" and e.raises_when_hot), _none
    ),
    # A trace goes on without its events, whatever it is a trace of.
    _Row(lambda e: [e.lost_events] if e.lost_events else [], _circumstances),
    # Every instruction that rests on a type has this guard, and the trace has lost it.
    _Row(lambda e: [TYPE_GUARD] * bool(e.changes and TYPE_GUARD in e.micro_ops)),
    # The trace did not expect a finalizer to run in this instruction.
    _Row(lambda e: e.finalizes_in * (len(e.finalizes_in) == 1), lambda _: ["in:finalizer"]),
    _Row(_promotion),
    _Row(_unguarded_change),
    # The optimizer has a wrong belief about this operation.
    _Row(lambda e: [e.believed_at] if e.believed_at else []),
    # Keeping these instructions generic cures it.
    _Row(lambda e: telling(_curing_sites(e))),
    # A trace has the guards of tier 1, so it ought to be left where one of those fails.
    _Row(lambda e: telling(e.missed_in_tier_one)[:1]),
    # Keeping any part of a loop generic changes its trace, but in tier 1 it is a true cure.
    _Row(_curing_sites, blames=(Blame.SPECIALIZER,)),
    # No change brings the error about, so it is this instruction's error path that goes wrong.
    _Row(lambda e: e.raised_in * (len(e.raised_in) == 1 and not _is_disturbed(e))),
    # The reduction has left one instruction to rely on what the program changes.
    _Row(lambda e: e.suspects * (len(e.suspects) == 1 and bool({*e.changes} - _NAMESPACES))),
)
"""The first row that applies says what is at fault."""


class Name(NamedTuple):
    signature: str
    fault: tuple[str, ...]
    """Empty if no experiment points at anything. The signature then fits no other program."""


def name_of(blame: Blame, evidence: Evidence) -> Name:
    row = next((each for each in _TABLE if blame in each.blames and each.fault(evidence)), None)
    if row is None:
        near = [f"near:{','.join(evidence.suspects[:_SUSPECTS])}"] * bool(evidence.suspects)
        words = blame, *near, *_conditions(evidence, ()), f"program:{evidence.program}"
        return Name(" ".join(words), ())
    fault = tuple(row.fault(evidence))
    conditions = (
        _conditions(evidence, fault) if row.conditions is None else row.conditions(evidence)
    )
    return Name(" ".join([blame, *fault, *conditions]), fault)


def _conditions(evidence: Evidence, fault: tuple[str, ...]) -> list[str]:
    """Return what it takes for the fault to show. After a change, an error is only its result."""
    events = [
        f"after:{name}"
        for change, name in _EVENTS.items()
        if change in evidence.changes
        and (not fault or fault[0].startswith(_READERS.get(change, "")))
    ]
    # What is raised has been traced to the fault only if that site cures it or raises it.
    raises = evidence.raises if {*fault} <= {*_curing_sites(evidence), *evidence.raised_in} else ()
    cause = events[:1] or [f"raising:{name}" for name in raises]
    # A fault that many instructions share may be several bugs, so a cure that says where is kept.
    places = [evidence.believed_at] if evidence.believed_at else telling(_curing_sites(evidence))
    belief = [f"at:{each}" for each in places if each not in fault]
    return [*belief, *cause, *filter(None, [evidence.symptom]), *_circumstances(evidence)]
