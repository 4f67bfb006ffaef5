"""Hypothesis strategies for testing anything that runs Python code."""

import atexit
import sys
from functools import cache, partial

from hypothesis import strategies as st

from fuzzvm.errors import HarnessError, InputError
from fuzzvm.generate.client import grown_source
from fuzzvm.generate.scenarios.grown import MOST_STEPS
from fuzzvm.targets import Runner, prove, resolve
from fuzzvm.targets.engines import NATIVE

__all__ = ["programs"]

_OLDEST = (3, 11)


def programs(version: tuple[int, int] = sys.version_info[:2]) -> st.SearchStrategy[str]:
    """Sources of the programs that `fuzzvm fuzz` runs, valid for CPython `version`.

    A program expects two names among its globals: `WARMUP`, the number of rounds that makes a
    loop hot, and `observe`, which it calls with each result. That version is first surveyed in a
    confined process. Examples shrink towards a loop with one operation.
    """
    if version < _OLDEST:
        raise ValueError(f"programs need Python 3.11 or newer, not {version[0]}.{version[1]}")
    return st.builds(partial(_grow, version), st.integers(1, MOST_STEPS), st.integers(0, 2**32))


def _grow(version: tuple[int, int], steps: int, seed: int) -> str:
    return grown_source(_runner(version), steps, seed)


@cache
def _runner(version: tuple[int, int]) -> Runner:
    """What is grown for the running Python will do for a newer one that cannot be had."""
    own = sys.version_info[:2]
    try:
        target = resolve(sys.executable if version == own else f"{version[0]}.{version[1]}")
    except (HarnessError, InputError):
        if version <= own:
            raise
        target = resolve(sys.executable)
    runner = Runner(prove(target, NATIVE))
    atexit.register(runner.close)
    return runner
