"""The cache's files. An entry is code that will run, so only the user's own are ever read.

The cache only saves time: if the folder cannot be used, executors are simply built again.
"""

import contextlib
import os
import stat
from types import CodeType

from .sealing import sealed, unsealed

_SUFFIX = ".trace"
_CAPACITY = 32 << 20


def default_path() -> str:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.environ.get("REFVM_CACHE") or os.path.join(home, "fuzzvm", "traces")


def _is_private(status: os.stat_result) -> bool:
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


class Folder:
    def __init__(self, path: str | None = None, capacity: int = _CAPACITY) -> None:
        self.path = os.path.abspath(path or default_path())
        self._capacity = capacity
        self._written = False

    def takes(self, code: CodeType) -> bool:
        """Code that has no file is unlikely to come again in another process."""
        return not code.co_filename.startswith("<")

    def _file(self, key: str) -> str:
        return os.path.join(self.path, key + _SUFFIX)

    def read(self, key: str) -> bytes | None:
        try:
            if not _is_private(os.stat(self.path)):
                return None
            with open(self._file(key), "rb") as file:
                trusted, content = _is_private(os.fstat(file.fileno())), file.read()
            if trusted and (data := unsealed(key, content)) is not None:
                os.utime(self._file(key))  # The least recently used go first.
                return data
        except OSError:
            return None
        self.drop(key)
        return None

    def write(self, key: str, data: bytes) -> None:
        partial = f"{self._file(key)}.{os.getpid()}"
        try:
            os.makedirs(self.path, 0o700, exist_ok=True)
            if not _is_private(os.stat(self.path)):
                return
            with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(sealed(key, data))
            os.replace(partial, self._file(key))
            self._written = True
        except OSError:
            _remove(partial)

    def drop(self, key: str) -> None:
        _remove(self._file(key))

    def trim(self) -> None:
        """Remove the least recently used entries that no longer fit."""
        if not self._written:
            return
        self._written = False
        with contextlib.suppress(OSError), os.scandir(self.path) as listing:
            files = [
                (e.stat().st_mtime, e.stat().st_size, e.path) for e in listing if _SUFFIX in e.name
            ]
            room = self._capacity
            for _, size, path in sorted(files, reverse=True):
                room -= size
                if room < 0:
                    _remove(path)


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)
