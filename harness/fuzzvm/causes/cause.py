"""Names the cause of a reduced program's divergence: what is at fault, and the change it missed."""

import re
from collections.abc import Iterable

from fuzzvm.causes import ablation
from fuzzvm.causes.ablation import Belief
from fuzzvm.causes.records import Cause
from fuzzvm.causes.survey import Place, Survey, survey
from fuzzvm.compare import Blame, Difference, Kind
from fuzzvm.compare.outcomes import NOTHING, enclosing, parting
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce.predicate import SameDifference
from fuzzvm.targets.engines import COLD, WARM

# From the most telling. A program that replaces `__code__` may store an attribute on its way.
_CHANGES = (
    *("__code__", "__class__", "__init__", "__defaults__", "__kwdefaults__", "class"),
    *("__dict__", "namespace", "instance", "globals"),
)
_OPERAND_CHANGES = None, "namespace", "instance"  # which may do no more than supply a new value

# These share one guard, on the type's version. When that fails, which of them ran is incidental.
_TYPE_GUARDED = "LOAD_ATTR", "STORE_ATTR", "TO_BOOL", "BINARY_OP", "BINARY_SUBSCR"
# What any hot loop is made of.
_SCAFFOLDING = re.compile(
    r"LOAD_GLOBAL_|GET_ITER|FOR_ITER_(?:RANGE|LIST|TUPLE)|TO_BOOL_BOOL|COMPARE_OP_INT|UNPACK_"
    r"|BINARY_OP_ADD_INT|\w+SUBSCR_(?:LIST|TUPLE)_INT|LOAD_ATTR_METHOD_NO_DICT"
    r"|CALL_(?:BUILTIN_CLASS|LIST_APPEND|PY_EXACT_ARGS)"
)
_INLINING = re.compile(r"CALL_.*(?:PY|INIT|BOUND)|.*_(?:PROPERTY|GETITEM|OVERRIDDEN)")
# No reduced program has one of these without need, and then it says more than any instruction.
_CIRCUMSTANCES = {
    "collector": r"\bgc\.(?:callbacks|set_threshold)\b",
    "private-builtins": r"""\b__builtins__['"]?\]? ?[=:]""",
    "tracing": r"\bset(?:trace|profile)\b",
    "no-memory": r"\bset_nomemory\b",
}


def find_cause(predicate: SameDifference, parser: Parser, source: str) -> Cause:
    stage, divergence = predicate.stage, predicate.divergence
    blame, difference = divergence.blame, divergence.difference
    cold = survey(stage, COLD, source, exceptions=blame in (Blame.SPECIALIZER, Blame.JIT))
    warm = survey(stage, WARM, source)
    change = next((each for each in _CHANGES if each in cold.changes), None)
    missed = [f"after:{change}"] if change else []
    culprits: list[Place] = []
    fault: list[str] = []
    specializations = warm.specializations
    if blame is Blame.RUNTIME and (how := _stale_type_cache(source)):
        return Cause(f"{blame} {how}", changes=tuple(sorted(cold.changes)))
    if blame is Blame.SPECIALIZER:
        culprits = ablation.sites_at_fault(predicate, source, specializations)
        if not culprits and divergence.kind is Kind.CRASH:  # perhaps in its first specialized run
            specializations = {place: [place[0]] for place in cold.sites}
            culprits = ablation.sites_at_fault(predicate, source, specializations)
        fault = sorted({specializations[place][0] for place in culprits})
        fault = [name for name in fault if not _SCAFFOLDING.match(name)] or fault
        raised = _raised(cold, culprits, f"{source} {difference.expected}")
        # If both tiers raise it, or no cache is involved, it does not matter what led up to it.
        if not change or any(name in f"RecursionError {difference.actual}" for name in raised):
            missed = [f"raising:{name}" for name in raised]
            expected, actual = predicate.words
            if expected in raised and actual.endswith("Error"):
                missed.append(f"gives:{actual}")
        if fault and "no-memory" in _circumstances(source):
            missed = ["no-memory"]
    elif blame is Blame.JIT and _watches_a_lifetime(source, divergence.kind):
        fault, missed = ["lifetime"], []
    elif blame is Blame.JIT and _escapes_its_handler(cold, difference):
        fault, missed = ["missed-handler"], []
    elif blame is Blame.JIT and "globals" in cold.changes:
        fault, missed = ["promoted-global"], ["after:globals"]
    elif blame is Blame.JIT and (circumstances := _circumstances(source)):
        fault = circumstances
    elif blame is Blame.JIT and change == "namespace" and cold.in_finalizer:
        fault, missed = ["promoted-global"], [*missed, "in:finalizer"]
    elif blame is Blame.JIT and change in _OPERAND_CHANGES and (error := _reworded(difference)):
        fault, missed = [f"raising:{error}", f"says:{_gist(predicate)}"], []
    elif blame is Blame.JIT:
        beliefs = ablation.beliefs_at_fault(predicate, parser, source, warm.specializations)
        culprits = list(dict.fromkeys(place for each in beliefs for place in each.consumers))
        fault = _optimization(beliefs, warm, change)

    words: list[str] = [blame]
    if blame is Blame.VM:
        words.append(divergence.suspect)
    if divergence.kind in (Kind.CRASH, Kind.HANG):
        words.append(divergence.kind)
    signs = fault or _circumstances(source) or _vocabulary(source)
    if set(signs) <= {"try"}:  # too bare: it would take in every bug that is as hard to explain
        signs = [*signs, "says:" + _gist(predicate)]
    words += [*signs, *missed]
    if fault and change == "class" and "def mro(" in source:  # such a class is watched differently
        words.append("custom-mro")

    lines = source.split("\n")
    histories = {lines[each[1] - 1].strip(): tuple(specializations[each]) for each in culprits}
    return Cause(" ".join(words), histories, tuple(sorted(cold.changes)))


def _stale_type_cache(source: str) -> str | None:
    """Any lookup can be the one that goes wrong, in any way. The cause is how the class changed."""
    if "def mro(" in source:
        return "custom-mro"
    return "in:finalizer" if "__del__" in source else None


def _gist(predicate: SameDifference) -> str:
    if any(predicate.words):
        return "/".join(predicate.words)
    return "nothing" if predicate.divergence.difference.aspect == "ending" else "other-lines"


def _watches_a_lifetime(source: str, kind: Kind) -> bool:
    """A script may assert what it sees, which makes an exception of a wrong result."""
    asserts = kind is Kind.EXCEPTION and "collect()" in source
    return bool(re.search(r"\bweakref\b", source)) and (kind is Kind.RESULT or asserts)


def _escapes_its_handler(cold: Survey, difference: Difference) -> bool:
    """The program ends with an exception that the reference raises too, but catches."""
    uncaught = difference.aspect == "exception" and difference.expected == NOTHING
    return uncaught and difference.actual.partition("(")[0] in cold.exceptions.values()


def _reworded(difference: Difference) -> str | None:
    """The exception that both sides raise, if they part in its message."""
    at = parting(difference.expected, difference.actual)
    one, other = (enclosing(text, at)[-1:] for text in (difference.expected, difference.actual))
    return one[0] if one and one == other and one[0].endswith("Error") else None


def _circumstances(source: str) -> list[str]:
    return [name for name, pattern in _CIRCUMSTANCES.items() if re.search(pattern, source)]


def _optimization(beliefs: list[Belief], warm: Survey, change: str | None) -> list[str]:
    """The optimization at fault, or else the instruction that starts a false belief."""

    def telling(places: Iterable[Place]) -> list[str]:
        in_order = sorted(places, key=lambda place: (place[2], place[4]))  # by where they end
        names = (warm.specializations[place][0] for place in in_order)
        return [name for name in names if not _SCAFFOLDING.match(name)]

    consumers = telling(place for each in beliefs for place in each.consumers)
    promoted = any(each.origin.startswith("LOAD_GLOBAL_") for each in beliefs)
    if change in ("class", "__class__"):
        others = [name for name in consumers if not name.startswith(_TYPE_GUARDED)]
        return ["promoted-global" if promoted else "type-guard", *others[: change == "class"]]
    if change == "namespace" and promoted:
        return ["promoted-global", *consumers[:1]]
    origins = [each.origin for each in beliefs if each.origin.isupper()]
    producers = [name for name in origins if not _SCAFFOLDING.match(name)]
    everything = sorted(set(telling(warm.specializations)))
    if change == "__code__":  # only an instruction that inlines a function can miss that
        everything = [name for name in everything if _INLINING.match(name)]
    return producers[:1] or consumers[:1] or everything


def _raised(cold: Survey, culprits: list[Place], text: str) -> list[str]:
    """What the generic instruction raises at the sites at fault."""
    if "RecursionError" in text or cold.deep:  # it strikes the survey's tracer first
        return ["RecursionError"]
    raised = {cold.exceptions[each] for each in culprits if each in cold.exceptions}
    # What the program chose to raise is incidental, unless the interpreter treats it specially.
    chosen = set(re.findall(r"\braise (\w+)", text)) - {"AttributeError", "StopIteration"}
    return sorted(raised - chosen)


def _vocabulary(source: str) -> list[str]:
    """With no site to name, the special names in the program are the best sign of its cause."""
    words = "mro|exec|eval|super|try|with|match|yield|await|weakref|gc"
    pattern = rf"\b(?:__\w+__|\w+Error|sys\.\w+|{words})\b"
    return sorted(set(re.findall(pattern, source)) - {"__name__", "__init__"})
