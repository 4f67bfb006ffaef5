"""Framing: a record is a length and a pickle, in a protocol that every target knows."""

import pickle
from typing import IO

_PROTOCOL = 5
_LENGTH_BYTES = 4


def send(stream: IO[bytes], record: object) -> None:
    data = pickle.dumps(record, _PROTOCOL)
    stream.write(len(data).to_bytes(_LENGTH_BYTES) + data)
    stream.flush()


def receive(stream: IO[bytes]) -> object | None:
    """Return the next record, or None if the stream ends before it is complete."""
    prefix = stream.read(_LENGTH_BYTES)
    if len(prefix) < _LENGTH_BYTES:
        return None
    length = int.from_bytes(prefix)
    data = stream.read(length)
    return pickle.loads(data) if len(data) == length else None
