"""Linux's path rules, which pass to every child process and cannot be lifted.

They bind the calling thread alone. The harness calls this too, on the thread that starts a server.
"""

import ctypes
import os
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture
_ASK_VERSION = _PATH_BENEATH = 1
_NO_NEW_PRIVILEGES = 38

_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_MAKE_DEVICES = 1 << 6 | 1 << 11
_CHANGES = {  # by the version that brought them
    1: _WRITE_FILE | 0x1FF0,  # and making or removing each type of file
    2: 1 << 13,  # linking and renaming across folders
    3: _TRUNCATE,
    9: 1 << 16,  # connecting to a socket by its path
}
_SIGNALS_AND_ABSTRACT_SOCKETS = 0b11

COVERS_TRUNCATION, COVERS_SIGNALS, COVERS_SOCKETS = 3, 6, 9
"""The versions of Landlock from which it covers each of these."""

_libc = ctypes.CDLL(None, use_errno=True)


def version() -> int:
    """Return the kernel's version of Landlock, or 0 if it has none."""
    try:
        return _call(_CREATE_RULESET, 0, 0, _ASK_VERSION) if sys.platform == "linux" else 0
    except OSError:
        return 0


def restrict(folder: str) -> None:
    """Allow changes only beneath `folder`, and signals only to processes started from now on."""
    ours = version()
    changes = sum(rights for since, rights in _CHANGES.items() if since <= ours)
    scopes = _SIGNALS_AND_ABSTRACT_SOCKETS if ours >= COVERS_SIGNALS else 0
    ruleset = _call(_CREATE_RULESET, struct.pack("QQQ", changes, 0, scopes), 24, 0)
    try:
        _allow(ruleset, folder, changes & ~_MAKE_DEVICES)
        _allow(ruleset, os.devnull, changes & (_WRITE_FILE | _TRUNCATE))
        _libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_long, (1, 0, 0, 0)))
        _call(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        _call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
    finally:
        os.close(descriptor)


def _call(*arguments: int | bytes) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = _libc.syscall(*words)
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result
