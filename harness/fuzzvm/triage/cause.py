"""Names the cause of a reduced program's divergence: what is at fault, and the change it missed."""

import re

from fuzzvm.oracle import Blame, Kind
from fuzzvm.targets.engines import COLD, WARM
from fuzzvm.triage import ablation
from fuzzvm.triage.predicate import SameDifference
from fuzzvm.triage.records import Cause
from fuzzvm.triage.reduction import Parser
from fuzzvm.triage.survey import Place, Survey, survey

# From the most telling. A program that replaces `__code__` may store an attribute on its way.
_CHANGES = (
    *("__code__", "__class__", "__init__", "__defaults__", "__kwdefaults__", "class"),
    *("__dict__", "namespace", "instance"),
)


def find_cause(predicate: SameDifference, parser: Parser, source: str) -> Cause:
    stage, divergence = predicate.stage, predicate.divergence
    cold = survey(stage, COLD, source, exceptions=divergence.blame is Blame.SPECIALIZER)
    warm = survey(stage, WARM, source)
    change = next((each for each in _CHANGES if each in cold.changes), None)
    culprits: list[Place] = []
    fault: set[str] = set()
    if divergence.blame is Blame.SPECIALIZER:
        culprits = ablation.sites_at_fault(predicate, source, warm.specializations)
        fault = {warm.specializations[place][0] for place in culprits}
    elif divergence.blame is Blame.JIT:
        beliefs = ablation.beliefs_at_fault(predicate, parser, source, warm.specializations)
        culprits = list(dict.fromkeys(place for each in beliefs for place in each.consumers))
        fault = {
            f"{b.origin}>{'+'.join(warm.specializations[p][0] for p in b.consumers)}"
            for b in beliefs
        }

    words: list[str] = [divergence.blame]
    if divergence.blame is Blame.VM:
        words.append(divergence.suspect)
    if divergence.kind in (Kind.CRASH, Kind.HANG):
        words.append(divergence.kind)
    words += sorted(fault) or _vocabulary(source)
    if change:
        words.append(f"after:{change}")
    else:
        words += _raised(cold, culprits, f"{source} {divergence.difference.expected}")

    lines = stage.staged(source).split("\n")
    histories = {lines[each[1] - 1].strip(): tuple(warm.specializations[each]) for each in culprits}
    return Cause(" ".join(words), histories, tuple(sorted(cold.changes)))


def _raised(cold: Survey, culprits: list[Place], text: str) -> list[str]:
    """What the generic instruction raises at the sites at fault."""
    names = {cold.exceptions[each] for each in culprits if each in cold.exceptions}
    if not names and "RecursionError" in text:  # it strikes the survey's tracer first
        names = {"RecursionError"}
    return [f"raising:{name}" for name in sorted(names)]


def _vocabulary(source: str) -> list[str]:
    """With no site to name, the special names in the program are the best sign of its cause."""
    pattern = r"\b(?:__\w+__|mro|exec|eval|super|yield|await|weakref|gc|sys\.\w+)\b"
    return sorted(set(re.findall(pattern, source)) - {"__name__", "__init__"})
