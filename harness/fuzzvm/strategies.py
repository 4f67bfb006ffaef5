"""Hypothesis strategies for testing anything that runs Python code."""

import sys

from hypothesis import strategies as st

from fuzzvm.generate import generate

__all__ = ["programs"]


def programs(version: tuple[int, int] = sys.version_info[:2]) -> st.SearchStrategy[str]:
    """Sources of the scenarios that `fuzzvm fuzz` runs, valid for CPython `version`.

    A program expects two names among its globals: `WARMUP`, the number of rounds that makes a
    loop hot, and `observe`, which it calls with each result. Examples shrink towards the first
    entry of each vocabulary, which is the plainest.
    """
    return st.randoms(use_true_random=False).map(lambda rng: generate(rng, version).source)
