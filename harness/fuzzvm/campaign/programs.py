"""A campaign's programs, for a user to keep and run."""

import inspect
from pathlib import Path

from fuzzvm.campaign.search import Batch
from fuzzvm.errors import HarnessError
from fuzzvm.worker.snapshot import make_snapshot

_OBSERVE = """\
def observe(value, show=print, snapshot=make_snapshot(__file__)):
    show(snapshot(value))
"""


def as_script(source: str, warmup: int) -> str:
    """With the two names that the worker gives a program. It prints what it observes."""
    return f"{inspect.getsource(make_snapshot)}\n\n{_OBSERVE}\n\nWARMUP = {warmup}\n\n{source}"


def keep(folder: Path, seed: int, batch: Batch) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for (index, _), source in zip(batch.items, batch.sources, strict=True):
            (folder / f"{seed}-{index}.py").write_bytes(source.encode())
    except OSError as error:
        raise HarnessError(f"cannot write to {folder}: {error.strerror}") from None
