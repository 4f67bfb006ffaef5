"""A cache that needs no files, for generated programs. A process shares it with its forks.

Each key has one slot, so a new entry may take the place of another. A fork can be killed while it
writes, so entries have the checksum that files have.
"""

import mmap
from types import CodeType

from .sealing import sealed, unsealed

_SLOTS, _SLOT_BYTES, _LENGTH_BYTES = 256, 1 << 16, 2


class Memory:
    def __init__(self) -> None:
        self._pages = mmap.mmap(-1, _SLOTS * _SLOT_BYTES)

    def takes(self, code: CodeType) -> bool:
        return True

    def read(self, key: str) -> bytes | None:
        start = _slot(key) + _LENGTH_BYTES
        length = int.from_bytes(self._pages[start - _LENGTH_BYTES : start])
        return unsealed(key, self._pages[start : start + length])

    def write(self, key: str, data: bytes) -> None:
        content, start = sealed(key, data), _slot(key)
        if (size := _LENGTH_BYTES + len(content)) <= _SLOT_BYTES:
            self._pages[start : start + size] = len(content).to_bytes(_LENGTH_BYTES) + content

    def drop(self, key: str) -> None:
        start = _slot(key)
        self._pages[start : start + _LENGTH_BYTES] = bytes(_LENGTH_BYTES)

    def trim(self) -> None:
        """There is nothing to do, since its size is fixed."""


def _slot(key: str) -> int:
    return int(key, 16) % _SLOTS * _SLOT_BYTES
