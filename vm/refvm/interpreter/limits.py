"""What no VM can match, and how a machine notices that the program used it.

While a machine is active, the builtins below are swapped for look-alikes that tell it. That also
catches a library that calls them on the program's behalf.
"""

import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, ClassVar

from ..host.frames import CURRENT
from ..host.hiding import PRIVATE_BUILTINS, VISIBLE
from ..host.memory import as_builtin
from .runtime import Runtime
from .tracing import LinesForTracers

_REFERENCES = "the program looks at reference counts or referrers"
_TRACING = "the program installs a tracer or profiler"
_AUDITING = "the program installs an audit hook, which would hear the VM too"
_MEMORY = "the program measures or limits allocations"
BYTECODE = "the program looks at the host's bytecode or executors"
_SIGNALS = "the program depends on the timing of signals"
_LOW_LIMIT = "the program sets a recursion limit that it has all but reached"
_STACK = "the program walks the stack through inlined frames"
_NO_LINE = "a finalizer fails outside Python code, and the report would lack its line"

_MONITORING = "register_callback set_events set_local_events get_events _all_events"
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
    "sys.monitoring": {} if VISIBLE else dict.fromkeys(_MONITORING.split(), _TRACING),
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
# These instrument no instruction, so without a callback they change nothing that a program sees.
_EVENTS_OF_EXCEPTIONS = sum(
    [
        getattr(sys.monitoring.events, name)
        for name in ("RAISE", "RERAISE", "EXCEPTION_HANDLED", "PY_THROW", "PY_UNWIND")
    ]
)
_STACK_WALKERS = {"sys": ("_getframe", "_getframemodulename"), "warnings": ("warn",)}
# By the id of the builtin, which its look-alike keeps alive.
_DOUBLES: dict[int, Callable[..., Any]] = {}


class Watch:
    """The swapped builtins of one machine."""

    # The one that the look-alikes tell. They take long to make, so all machines share them.
    active: ClassVar[Runtime | None] = None

    def __init__(self, machine: Runtime) -> None:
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
            Watch.active = self._machine
            for attribute, reason in _UNMATCHABLE.get(name, {}).items():
                self._swap(module, attribute, _unmatchable, reason)
            for attribute in _STACK_WALKERS.get(name, ()):
                self._swap(module, attribute, _walk_stack, _STACK)
            if name == "sys":
                self._swap(module, "setrecursionlimit", _set_limit, _LOW_LIMIT)
            if name == "sys" and sys.unraisablehook is sys.__unraisablehook__:
                for attribute in "unraisablehook", "__unraisablehook__":
                    self._swap(module, attribute, _report_unraisable, _NO_LINE)

    def restore(self) -> None:
        Watch.active = None
        self._waiting.clear()
        for module, attribute, builtin, double in self._swapped:
            if getattr(module, attribute, None) is double:
                setattr(module, attribute, builtin)

    def _swap(self, module: Any, attribute: str, action: Callable[..., Any], reason: str) -> None:
        if (builtin := getattr(module, attribute, None)) is not None:
            if id(builtin) not in _DOUBLES:
                _DOUBLES[id(builtin)] = as_builtin(partial(action, reason, builtin), builtin)
            double = _DOUBLES[id(builtin)]
            self._swapped.append((module, attribute, builtin, double))
            setattr(module, attribute, double)


def _unmatchable(reason: str, builtin: Any, /, *args: Any, **keywords: Any) -> Any:
    name, last = builtin.__name__, args[-1] if args else True
    if name == "set_events" and type(last) is int:
        is_harmless = not last & ~_EVENTS_OF_EXCEPTIONS
    else:
        is_harmless = reason is _TRACING and "get" not in name and not last  # It switches off.
    if (machine := Watch.active) and not is_harmless:
        machine.abstain(reason)
        if name == "settrace" and not machine.hooks:
            machine.set_hooks(LinesForTracers())
    if name == "set_nomemory":
        return None  # The failure would hit the VM's own allocations, and may crash the host.
    result = builtin(*args, **keywords)
    if name == "set_events":
        # Some events read the monitoring data of the VM's frames, which have none.
        builtin(args[0], 0)
    return result


def _set_limit(reason: str, builtin: Any, /, *args: Any, **keywords: Any) -> Any:
    # The host would accept it, as it leaves the VM some room, where natively it refuses.
    limit, depth = args[0] if len(args) == 1 else None, CURRENT.thread.depth
    if Watch.active and type(limit) is int and 0 < limit <= depth + 2:
        Watch.active.abstain(reason)
        if limit <= depth:  # A program may well look for the lowest limit that is accepted.
            raise RecursionError(f"the limit {limit} is too low at the depth {depth}")
    return builtin(*args, **keywords)


def _report_unraisable(reason: str, builtin: Any, report: Any, /) -> Any:
    # The host makes that traceback from a stub's instruction, which is on no line.
    entry = getattr(report, "exc_traceback", None)
    if Watch.active and entry and entry.tb_lineno is None:
        Watch.active.abstain(reason)
    return builtin(report)


def _walk_stack(reason: str, builtin: Any, /, *args: Any, **keywords: Any) -> Any:
    # With the VM's frames in view, it is coverage.py that calls.
    if Watch.active and CURRENT.thread.inlined and not VISIBLE:
        Watch.active.abstain(reason)
    if builtin.__name__ != "_getframe" or keywords or len(args) > 1:
        return builtin(*args, **keywords)
    # Depth zero is the running frame even when that is hidden, as this one is.
    depth = max(range(args[0] if args else 0).stop, 0) + 1
    while VISIBLE and builtin(depth).f_builtins is PRIVATE_BUILTINS:
        depth += 1
    return builtin(depth)
