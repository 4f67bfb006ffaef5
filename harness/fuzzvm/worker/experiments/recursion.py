"""Moves the recursion limit, and any that the program sets, without the program seeing it."""

import sys

from fuzzvm.worker.experiments import ProgramRun

_FRAMES = 50


def start(run: ProgramRun, up: bool) -> None:
    set_limit, seen = sys.setrecursionlimit, sys.getrecursionlimit()

    def move(limit: int) -> None:
        nonlocal seen
        set_limit(limit + (_FRAMES if up else -min(_FRAMES, limit // 4)))
        seen = limit

    move(seen)
    vars(sys).update(setrecursionlimit=move, getrecursionlimit=lambda: seen)
