"""Puts a region into one plain sentence.

A title names kinds of things, and leaves the exact statements to the list of what a region needs.
A value that this module has no words for is quoted as it is, so a new one needs no edit here.
"""

import re

from fuzzvm.causes.regions import Need, Region, topic_of
from fuzzvm.compare import Kind
from fuzzvm.compare.cases import Symptom
from fuzzvm.generate.case import Dimension

_LONGEST_CODE = 48
_ENDINGS = {Kind.CRASH: "crashes", Kind.HANG: "hangs"}
_FAULTS = {
    Symptom.RESULTS: ("give", "a wrong result"),
    Symptom.LEFTOVERS: ("leave", "an operand in a wrong state"),
    Symptom.LEDGER: ("get", "reference counts wrong"),
    Symptom.RESIDUE: ("keep", "a function or a class alive"),
    Symptom.DEPTH: ("count", "the running frames wrongly"),
    Symptom.POSITION: ("report", "an error at the wrong place"),
}
_CHANGES = {
    "namespace": "changing a global",
    "loop": "changing the running function",
    "variable f_locals": "writing to the running frame's `f_locals`",
    "special method": "giving a class a special method",
    "special method __class__": "giving an object a class with another special method",
    "class wear": "changing a class that has run out of versions",
    "recursion": "recursing past the limit",
    "nesting": "recursing within the limit",
    "instrumentation": "turning on tracing or monitoring",
    "interpreter signal": "a pending signal",
}
_MOMENTS = {
    "in the trace": "while the trace runs",
    "at the loop's threshold": "just as the loop is traced",
    "at a function's threshold": "just as a function is traced",
}
# By dimension, or by dimension and value where the general wording does not fit.
_CONDITIONS: dict[str | tuple[str, str], str] = {
    Dimension.VALUE: "it is warmed on {}",
    Dimension.PROBE: "an operand becomes {}",
    Dimension.REPEATS: "that happens {} times",
    Dimension.CROSSING: "another operand takes its usual value",
    Dimension.HOME: "an operand is {}",
    Dimension.ROUTE: "it runs through {}",
    Dimension.LOOP: "the loop is driven by {}",
    (Dimension.LOOP, "a handler"): "the loop is in an exception handler",
    (Dimension.LOOP, "two levels"): "the loop is nested",
    Dimension.LAYOUT: "it runs with {}",
    "holder": "the object is {}",
    "base": "the object's class derives from {}",
    "member": "the member is {}",
    ("member", "from __getattr__"): "the member comes from __getattr__",
    ("member", "from __getattribute__"): "the member comes from __getattribute__",
    "answer": "the member's value is {}",
    **dict.fromkeys(("body", "effect", "origin"), "the member {}"),
    "position": "the member is {}",
    "signature": "the member has a {} parameter",
    ("signature", "a default"): "the member has a parameter with a default",
    ("signature", "one too many"): "the member has one parameter too many",
    "metaclass": "the metaclass {}",
    ("metaclass", "empty"): "the class has a metaclass",
    "storage layout": "the object has {}",
    "storage history": "the object {}",
    "own entry": "the object has an attribute of that name, {}",
    "other hook": "the object's class has {}",
    "class history": "the object's class {}",
}
_OF_THE_CHANGE = Dimension.CHANGE, Dimension.MOMENT, Dimension.DELIVERY
_OF_THE_SUBJECT = Dimension.OPERATION, Dimension.SEED


def title_of(region: Region) -> str:
    """Return what goes wrong and when, with code in backticks."""
    subject, (verb, rest) = _subject(region), _FAULTS[region.symptom]
    ending = _ENDINGS.get(region.kind)
    if change := change_of(region):
        cause = " ".join([change, *_circumstances(region)])
        effect = f"{ending} {subject}" if ending else f"makes {subject} {verb} {rest}"
        sentence = f"{cause} {effect}"
    else:
        sentence = f"{subject} " + (ending or f"{verb}s {rest}")
    others = (e for e in region.needs if e.dimension not in (*_OF_THE_CHANGE, *_OF_THE_SUBJECT))
    conditions = [*map(_condition, others)]
    return sentence + f" when {_listed(conditions)}" * bool(conditions)


def change_of(region: Region) -> str | None:
    """Return the kind of change that a region needs, as the subject of a sentence."""
    for label in _first_values(region, Dimension.CHANGE):
        topic = topic_of(label)
        sort, _, member = topic.partition(" __")
        if topic in _CHANGES:
            return _CHANGES[topic]
        if member:
            return f"assigning `__{member}` of {_one(sort.replace('loop', 'running function'))}"
        return label.partition(": ")[2] if topic == "interpreter" else f"changing {_one(topic)}"
    return None


def _first_values(region: Region, dimension: str) -> list[str]:
    return [each.values[0] for each in region.needs if each.dimension == dimension]


def _subject(region: Region) -> str:
    if seeds := _first_values(region, Dimension.SEED):
        return f"the code of `{seeds[0]}`"
    operations = [*map(_operation, _first_values(region, Dimension.OPERATION))]
    return " together with ".join(operations) or "a hot loop"


def _operation(label: str) -> str:
    form, has_kinds, kinds = label.rpartition("` on ")
    return f"{form}` on {_listed([*map(_one, kinds.split(', '))])}" if has_kinds else label


def _circumstances(region: Region) -> list[str]:
    deliveries = _first_values(region, Dimension.DELIVERY)
    moments = (re.sub(r"[+-]\d+$", "", each) for each in _first_values(region, Dimension.MOMENT))
    return [
        *(f"from {each.partition(' in `')[0]}" for each in deliveries),
        *(_MOMENTS.get(each, each) for each in moments),
    ]


def _condition(need: Need) -> str:
    dimension, value = need.dimension, need.values[0]
    wording = _CONDITIONS.get((dimension, value)) or _CONDITIONS.get(dimension)
    if dimension in (Dimension.VALUE, Dimension.PROBE):
        value = _code(value)
    return wording.format(value) if wording else f"the {dimension} is {value}"


def _code(expression: str) -> str:
    bare = re.sub(r"^attempt\(lambda: (.*)\)$", r"\1", expression)
    return f"`{bare if len(bare) <= _LONGEST_CODE else bare[: _LONGEST_CODE - 3] + '...'}`"


def _one(noun: str) -> str:
    if noun == "NoneType":
        return "None"
    return f"{'an' if noun[:1].lower() in 'aeio' else 'a'} {noun}"


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
