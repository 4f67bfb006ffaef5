"""What no VM can match, and how a machine notices that the program used it.

While a machine is active, the builtins below are swapped for look-alikes that tell it. That also
catches a library that calls them on the program's behalf.
"""

import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..host.frames import CURRENT
from ..host.hiding import PRIVATE_BUILTINS, VISIBLE
from ..host.memory import as_builtin
from .tracing import LinesForTracers

if TYPE_CHECKING:
    from ..machine import Machine

_REFERENCES = "the program looks at reference counts or referrers"
_TRACING = "the program installs a tracer or profiler"
_AUDITING = "the program installs an audit hook, which would hear the VM too"
_MEMORY = "the program measures or limits allocations"
BYTECODE = "the program looks at the host's bytecode or executors"
_SIGNALS = "the program depends on the timing of signals"
_STACK = "the program walks the stack through inlined frames"

_UNMATCHABLE = {
    "sys": {
        "getrefcount": _REFERENCES,
        "gettotalrefcount": _REFERENCES,
        "getallocatedblocks": _MEMORY,
        "addaudithook": _AUDITING,
        "settrace": _TRACING,
        "setprofile": _TRACING,
        "_settraceallthreads": _TRACING,
        "_setprofileallthreads": _TRACING,
        "set_coroutine_origin_tracking_depth": _TRACING,
    },
    # With the VM's frames in view, it is coverage.py that calls these.
    "sys.monitoring": {} if VISIBLE else {"set_events": _TRACING, "set_local_events": _TRACING},
    "gc": {
        **dict.fromkeys(("get_referrers", "get_referents", "get_objects"), _REFERENCES),
        **dict.fromkeys(("get_count", "get_stats"), _MEMORY),
    },
    "_testcapi": {"set_nomemory": _MEMORY, "raise_SIGINT_then_send_None": _SIGNALS},
    "_tracemalloc": {"start": _MEMORY},
    "signal": dict.fromkeys(("alarm", "setitimer"), _SIGNALS),
    "dis": dict.fromkeys(("_get_code_array", "code_info"), BYTECODE),  # All the rest use the first.
    "_opcode": {"get_executor": BYTECODE},
}
_STACK_WALKERS = {"sys": ("_getframe", "_getframemodulename"), "warnings": ("warn",)}


class Watch:
    """The swapped builtins of one machine."""

    def __init__(self, machine: "Machine") -> None:
        self._machine = machine
        self._waiting = {*_UNMATCHABLE, *_STACK_WALKERS}
        self._swapped: list[tuple[ModuleType, str, Any, Any]] = []

    def cover_loaded_modules(self) -> None:
        """Swap the builtins of each module that has been loaded since the last call."""
        for name in list(self._waiting):
            module = sys.monitoring if name == "sys.monitoring" else sys.modules.get(name)
            if module is None:
                continue
            self._waiting.discard(name)
            for attribute, reason in _UNMATCHABLE.get(name, {}).items():
                self._swap(module, attribute, partial(self._unmatchable, reason))
            for attribute in _STACK_WALKERS.get(name, ()):
                self._swap(module, attribute, self._walk_stack)

    def restore(self) -> None:
        for module, attribute, builtin, double in self._swapped:
            if getattr(module, attribute, None) is double:
                setattr(module, attribute, builtin)

    def _swap(self, module: Any, attribute: str, replacement: Callable[..., Any]) -> None:
        if (builtin := getattr(module, attribute, None)) is not None:
            double = as_builtin(partial(replacement, builtin), builtin)
            self._swapped.append((module, attribute, builtin, double))
            setattr(module, attribute, double)

    def _unmatchable(self, reason: str, builtin: Any, /, *args: Any, **keywords: Any) -> Any:
        if reason is not _TRACING or not args or args[-1]:  # Switching it off is harmless.
            self._machine.abstain(reason)
            if builtin.__name__ == "settrace" and not self._machine.hooks:
                self._machine.set_hooks(LinesForTracers())
        if builtin.__name__ == "set_nomemory":
            return None  # The failure would hit the VM's own allocations, and may crash the host.
        return builtin(*args, **keywords)

    def _walk_stack(self, builtin: Any, /, *args: Any, **keywords: Any) -> Any:
        if CURRENT.thread.inlined and not VISIBLE:  # If so, it is coverage.py that calls.
            self._machine.abstain(_STACK)
        if builtin.__name__ != "_getframe" or keywords or len(args) > 1:
            return builtin(*args, **keywords)
        # Depth zero is the running frame even when that is hidden, as this one is.
        depth = max(range(args[0] if args else 0).stop, 0) + 1
        while VISIBLE and builtin(depth).f_builtins is PRIVATE_BUILTINS:
            depth += 1
        return builtin(depth)
