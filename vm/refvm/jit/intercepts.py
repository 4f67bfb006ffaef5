"""Builtins before which all executors are dropped.

A full collection should free what only a pool keeps alive, and a running trace has worked out its
room for recursion from the old limit.
"""

import gc
import sys
from typing import Any

from ..faults import trips
from ..interpreter.frame import Frame
from ..interpreter.intercepts import INTERCEPTS

_CHECKS = {
    id(gc.collect): "invalidation.collection",
    id(sys.setrecursionlimit): "invalidation.recursion_limit",
}


def _after_dropping_executors(frame: Frame, builtin: Any, /, *args: Any, **keywords: Any) -> Any:
    if trips(_CHECKS[id(builtin)]):
        frame.code.machine.tier.drop_executors()
    return builtin(*args, **keywords)


INTERCEPTS.update(dict.fromkeys(_CHECKS, _after_dropping_executors))
