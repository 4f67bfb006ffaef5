"""The values that a program's expressions have when it runs on the reference."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from fuzzvm.reduce.stage import Stage

_SLOWDOWN = 3  # each expression becomes a call
_IMPORT_SECONDS = 0.5


def values_of(stage: Stage, source: str, nodes: Sequence[ast.expr]) -> dict[ast.expr, list[str]]:
    """Return the first and the last value of each node, as far as they can be given as source."""
    wanted = tuple((type(node).__name__, vars(node)["span"]) for node in nodes)
    watched = replace(stage.comparison.reference, experiments=(("values", wanted),))
    outcome = stage.within(_IMPORT_SECONDS + _SLOWDOWN * stage.seconds).run(watched, source)
    found: dict[ast.expr, list[str]] = {}
    for _, number, text in dict.fromkeys(note for note in outcome.notes if note[0] == "value"):
        found.setdefault(nodes[number], []).append(text)
    return found
