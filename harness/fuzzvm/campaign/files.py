"""Versioned JSON, and writes that a kill or a full disk cannot leave half done."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fuzzvm.errors import InputError
from fuzzvm.inputs.header import require_format


class Damage(InputError):
    """A file of a campaign that no version of fuzzvm could have written so."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{path} is damaged: {problem}")
        self.path = path


@contextmanager
def reading(path: Path, supported: int) -> Iterator[dict[str, Any]]:
    """The object in a file. Whatever trips over its content is reported as damage."""
    try:
        record = dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        raise Damage(path, "it is missing") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (RecursionError, TypeError, ValueError):
        raise Damage(path, "it is not a JSON object") from None
    if type(record.get("format")) is not int or record["format"] < 1:
        raise Damage(path, "it has no valid format number")
    require_format(record["format"], supported, str(path))
    try:
        yield record
    except KeyError as error:
        raise Damage(path, f"it lacks {error}") from None
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise Damage(path, str(error)) from None


def dumps(record: Mapping[str, Any], *, indent: int | None = 2) -> bytes:
    return json.dumps(record, indent=indent).encode() + b"\n"


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def write_atomically(path: Path, content: bytes, draft: Path) -> None:
    try:
        write(draft, content)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
