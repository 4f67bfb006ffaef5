"""Hypothesis strategies for testing anything that runs Python code."""

import atexit
import sys
from functools import cache, partial

from hypothesis import strategies as st

from fuzzvm.errors import HarnessError, InputError
from fuzzvm.generate.client import grow
from fuzzvm.generate.requests import SIBLINGS, Request
from fuzzvm.targets import Abilities, Runner, resolve

__all__ = ["programs"]

_OLDEST = (3, 11)
_MOST_STEPS = 6


def programs(version: tuple[int, int] = sys.version_info[:2]) -> st.SearchStrategy[str]:
    """Sources of the programs that `fuzzvm fuzz` runs, valid for CPython `version`.

    A program expects two names among its globals: `WARMUP`, the number of rounds that makes a
    loop hot, and `observe`, which it calls with each result. Programs are grown in a confined
    process of that version. Examples shrink towards a loop with one operation.
    """
    if version < _OLDEST:
        raise ValueError(f"programs need Python 3.11 or newer, not {version[0]}.{version[1]}")
    seeds, siblings = st.integers(0, 2**32), st.integers(0, SIBLINGS - 1)
    return st.builds(partial(_grow, version), st.integers(1, _MOST_STEPS), seeds, siblings)


def _grow(version: tuple[int, int], steps: int, seed: int, sibling: int) -> str:
    return grow(_runner(version), [Request(str(seed), sibling, steps=steps)])[0].source


@cache
def _runner(version: tuple[int, int]) -> Runner:
    """What the running Python grows will do for a newer one that cannot be had."""
    own = sys.version_info[:2]
    try:
        target = resolve(sys.executable if version == own else f"{version[0]}.{version[1]}")
    except (HarnessError, InputError):
        if version <= own:
            raise
        target = resolve(sys.executable)
    runner = Runner(Abilities(target, {}, {}))
    atexit.register(runner.close)
    return runner
