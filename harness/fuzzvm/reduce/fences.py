"""Keeps a reduction out of what tiers may legitimately differ in.

A real bug may well show through a recursion limit or a weak reference. So a fence does not forbid
the topic. It is a test that the difference is more than the legitimate one, and candidates must
pass each fence that the original passed.
"""

import re
from collections.abc import Callable

from fuzzvm.compare.cautions import cautions
from fuzzvm.reduce.stage import Stage
from fuzzvm.reduce.survey import survey
from fuzzvm.targets.engines import COLD

Diverges = Callable[[Stage, str], bool]
Fence = Callable[[Stage, str, Diverges], bool]

_DEEPER = """\
import sys
def deeper(limit, set_limit=sys.setrecursionlimit):
    set_limit(limit + 50)
deeper(sys.getrecursionlimit())
sys.setrecursionlimit = deeper
"""
_THOROUGH = """\
import gc, sys
def collect(*arguments, collect=gc.collect):
    getattr(sys, "_clear_internal_caches", int)()
    return collect(*arguments) + collect()
gc.collect = collect
gc.disable()
"""
_SWALLOWS = re.compile(r"\b(?:except|with)\b")
_RELEASES = r"\bcollect\(\)", r"_clear_internal_caches.*\(\)"


def stays_clear_of_the_recursion_limit(stage: Stage, source: str, diverges: Diverges) -> bool:
    """The difference must not be about the exact depth at which RecursionError comes."""
    return diverges(stage.after(_DEEPER), source)


def outlasts_executors_and_collector(stage: Stage, source: str, diverges: Diverges) -> bool:
    """It must not be about when the collector runs, or what a live executor holds."""
    return not re.search(r"\b(?:weakref|__del__)\b", source) or diverges(
        stage.after(_THOROUGH), source
    )


def ignores_identity_of_equal_values(stage: Stage, source: str, _diverges: Diverges) -> bool:
    touched = any("identity" in topic for topic in cautions(source))
    return not touched or not survey(stage, COLD, source).identity


def stays_on_topic(original: str, candidate: str) -> bool:
    """It touches nothing new, and still lets go of objects before it asks whether they live."""
    if not set(cautions(candidate)) <= set(cautions(original)):
        return False
    releases = [each for each in _RELEASES if re.search(each, original)]
    return "weakref" not in candidate or all(re.search(each, candidate) for each in releases)


def fences_for(stage: Stage, source: str, symptom: str) -> list[Fence]:
    fences: list[Fence] = [outlasts_executors_and_collector, ignores_identity_of_equal_values]
    named = re.search("RecursionError|setrecursionlimit", f"{source} {symptom}")
    if named or (_SWALLOWS.search(source) and survey(stage, COLD, source).deep):
        fences.append(stays_clear_of_the_recursion_limit)
    return fences
