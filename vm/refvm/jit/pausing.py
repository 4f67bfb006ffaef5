"""Keeps the cycle collector out of the JIT's own work.

It would run the program's finalizers and callbacks there, which may enter the JIT again or change
what has just been looked at.

That work uses the standard library, which fails if the program has removed what it relies on, such
as a builtin. Such a failure is not the program's, so it makes the machine abstain.
"""

import gc
from types import TracebackType

from ..errors import UnsupportedError
from ..host.hiding import VISIBLE


class CollectorPaused:
    def __enter__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._was_enabled:
            gc.enable()
        # The VM's own frames are hidden, so a traceback entry is the standard library's.
        if traceback and isinstance(error, Exception) and not VISIBLE:
            raise UnsupportedError(f"the program has broken a library that the VM uses: {error!r}")
