"""Scales the collector's first threshold, and any that the program sets, without it seeing that."""

import gc

from fuzzvm.worker.experiments import ProgramRun


def start(run: ProgramRun, factor: float) -> None:
    """A factor of 0 stops automatic collections. Those that the program asks for still happen."""
    set_threshold, get_threshold = gc.set_threshold, gc.get_threshold
    seen = get_threshold()[0]

    def scale(first: int, *older: int) -> None:
        nonlocal seen
        set_threshold(first, *older)  # which raises for a bad argument, as the program expects
        seen = get_threshold()[0]
        set_threshold(min(int(seen * factor) + 1, 1 << 30) if seen and factor else 0)

    scale(seen)
    vars(gc).update(set_threshold=scale, get_threshold=lambda: (seen, *get_threshold()[1:]))
