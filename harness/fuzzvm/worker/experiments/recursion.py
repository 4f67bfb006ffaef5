"""Moves the recursion limit, and any that the program sets, without the program seeing it."""

import sys

from fuzzvm.worker.experiments import ProgramRun

_FRAMES = 50


def start(run: ProgramRun, up: bool) -> None:
    set_limit, seen = sys.setrecursionlimit, sys.getrecursionlimit()

    def move(limit: int) -> None:
        nonlocal seen
        frames = min(_FRAMES, limit // 4)  # more would swamp a low limit, and what is far past it
        set_limit(limit + (frames if up else -frames))
        seen = limit

    move(seen)
    vars(sys).update(setrecursionlimit=move, getrecursionlimit=lambda: seen)
