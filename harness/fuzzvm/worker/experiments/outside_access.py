"""Notes what the program tries to change outside a folder of its own, whether or not it can."""

import os
import sys
from contextlib import suppress
from typing import Any

from fuzzvm.worker.experiments import ProgramRun, note

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_UNIX = 1
# By audit event: where its paths are among the arguments, each with its folder's descriptor.
_PATHS: dict[str, list[tuple[int, int | None]]] = {
    **{f"os.{name}": [(0, -1)] for name in ("chmod", "chown", "mkdir", "remove", "rmdir", "utime")},
    **{f"os.{name}": [(0, None)] for name in ("chflags", "removexattr", "setxattr", "truncate")},
    "os.link": [(0, 2), (1, 3)],
    "os.rename": [(0, 2), (1, 3)],
    "os.symlink": [(1, 2)],
    "sqlite3.connect": [(0, None)],
}


def start(run: ProgramRun, scratch: str, all_of_it: bool) -> None:
    """Watch the program. Without `all_of_it`, it owns only what `tempfile` makes in `scratch`."""
    own = [os.devnull, scratch] if all_of_it else [os.devnull]

    def outside(path: Any, folder: int = -1) -> str | None:
        if isinstance(path, int) or path in (":memory:", ""):
            return None
        start = os.readlink(f"/proc/self/fd/{folder}") if folder >= 0 else ""
        full = os.path.realpath(os.path.join(start, os.fsdecode(path)))
        if _is_within(full, scratch) and _is_called_by_tempfile():
            own.extend([full] if full != scratch else [])
            return None
        return None if any(_is_within(full, each) for each in own) else full

    def wanted(event: str, arguments: Any) -> list[str | None]:
        if event == "open":
            return [outside(arguments[0])] if arguments[2] & _WRITING else []
        if event == "socket.__new__":
            return ["the network"] if arguments[1] != _UNIX and arguments[2] != -1 else []
        if event in ("os.kill", "os.killpg"):
            group = os.getpgid(arguments[0]) if event == "os.kill" else arguments[0]
            return [f"process {arguments[0]}"] if group != os.getpgrp() else []
        return [
            outside(arguments[at], -1 if folder is None else arguments[folder])
            for at, folder in _PATHS.get(event, ())
        ]

    def hook(event: str, arguments: Any) -> None:
        with suppress(OSError, TypeError, ValueError):  # then the call itself fails too
            for each in filter(None, wanted(event, arguments)):
                note("outside_access", each)

    sys.addaudithook(hook)


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _is_called_by_tempfile() -> bool:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    return frame.f_globals.get("__name__") == "tempfile"
