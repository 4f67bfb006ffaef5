"""Records as versioned JSON files, and writes that a kill or a full disk cannot leave half done.

The text goes through `json`, since program output may hold lone surrogates, which msgspec refuses.
"""

import json
import os
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

import msgspec

from fuzzvm.campaign.numbers import Shard
from fuzzvm.errors import InputError
from fuzzvm.inputs.header import require_format


class Versioned(Protocol):
    FORMAT: ClassVar[int]


_Record = TypeVar("_Record", bound=Versioned)


class Damage(InputError):
    """A file that no version of fuzzvm could have written."""

    def __init__(self, path: Path, problem: object) -> None:
        super().__init__(f"{path} is damaged: {problem}")
        self.path = path


def read(path: Path, kind: type[_Record]) -> _Record:
    """Keys that `kind` does not know are ignored, as a later version may have added them."""
    try:
        record = json.loads(path.read_bytes())
        require_format(msgspec.convert(record["format"], int), kind.FORMAT, str(path))
        return msgspec.convert(record, kind, dec_hook=_decode)
    except FileNotFoundError:
        raise Damage(path, "it is missing") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (KeyError, TypeError):
        raise Damage(path, "it has no format number") from None
    except json.JSONDecodeError:
        raise Damage(path, "it is not a JSON object") from None
    except (msgspec.ValidationError, RecursionError, ValueError) as error:
        raise Damage(path, error) from None


def as_json(record: Versioned) -> dict[str, Any]:
    return {"format": record.FORMAT, **msgspec.to_builtins(record, enc_hook=_encode)}


def dumps(record: Versioned, *, indent: int | None = 2) -> bytes:
    return json.dumps(as_json(record), indent=indent).encode() + b"\n"


def write_atomically(path: Path, content: bytes, draft: Path) -> None:
    """`draft` is a spare name on the same file system."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _encode(value: Shard | range) -> object:
    return [value.start, value.stop] if isinstance(value, range) else str(value)


def _decode(kind: type, value: Any) -> Shard | range:
    if kind is Shard:
        return Shard.parse(str(value))
    start, stop = value
    return range(start, stop)
