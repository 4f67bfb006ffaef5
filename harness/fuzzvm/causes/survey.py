"""What a program does that bears on the cause of a divergence: see `in_target.survey`."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fuzzvm.compare import Side
from fuzzvm.reduce.stage import Stage
from fuzzvm.targets.proofs import SEARCH_WARMUP
from fuzzvm.worker.protocol import Script
from fuzzvm.worker.snippets import text_of

Place = tuple[Any, ...]
"""An instruction's base name and its four positions."""

_SECONDS = 2.0


@dataclass(frozen=True)
class Survey:
    specializations: Mapping[Place, list[str]]
    """In the order in which they were seen."""
    exceptions: Mapping[Place, str]
    changes: frozenset[str]
    identity: bool
    in_finalizer: bool = False
    """Whether one of the changes was made there."""
    sites: tuple[Place, ...] = ()
    deep: bool = False
    """Whether it recurses far, which an `except` or `with` may keep from showing."""


def survey(stage: Stage, engine: str, source: str, *, exceptions: bool = False) -> Survey:
    """Following exceptions takes tracing, under which nothing specializes."""
    program = text_of("survey") + f"survey({source!a}, {exceptions}, {SEARCH_WARMUP})\n"
    if isinstance(stage.template, Script):
        stage = replace(stage, template=replace(stage.template, fresh=False))
    outcome = stage.within(_SECONDS).run(Side(stage.comparison.tested.runner, engine), program)
    specializations: dict[Place, list[str]] = {}
    sites, deep = [], False
    raised, changes, identity, in_finalizer = {}, set(), False, False
    for text in re.findall(rb"^fact (\('.*\))$", outcome.stdout, re.MULTILINE):
        match ast.literal_eval(text.decode()):
            case "deep", _:
                deep = True
            case "site", place:
                sites.append(place)
            case "special", place, name:
                specializations.setdefault(place, []).append(name)
            case "raise", place, name:
                raised[place] = name
            case "change", what:
                changes.add(what)
            case ("identity",):
                identity = True
            case "within", "finalizer":
                in_finalizer = True
    return Survey(
        specializations, raised, frozenset(changes), identity, in_finalizer, tuple(sites), deep
    )
