"""Keeps whatever the program has had in a variable, and its class, from being freed."""

import sys
from types import FrameType
from typing import Any

from fuzzvm.worker.experiments import ProgramRun

_kept: dict[int, object] = {}


def start(run: ProgramRun) -> None:
    def keep(frame: FrameType, event: str, argument: object) -> Any:
        if frame.f_code.co_filename != run.code.co_filename:
            return None
        for value in (*frame.f_locals.values(), argument):
            _kept[id(value)] = value
        return keep

    sys.settrace(keep)
