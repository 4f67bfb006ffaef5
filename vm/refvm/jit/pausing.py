"""Keeps the cycle collector out of the JIT's own work.

It would run the program's finalizers and callbacks there, which may enter the JIT again or change
what has just been looked at.
"""

import gc


class CollectorPaused:
    def __enter__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()

    def __exit__(self, *exception: object) -> None:
        if self._was_enabled:
            gc.enable()
