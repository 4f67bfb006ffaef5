"""Notes the standard library's modules whose code gets hot, or keeps some of them generic.

hot  a module, the file name of its code, and the modules through which the program has called it
"""

import os
import sys
from collections import Counter
from types import CodeType, FrameType

from fuzzvm.worker import adaptive, instrument
from fuzzvm.worker.experiments import TOOL, ProgramRun, note

_LIBRARY = os.path.dirname(os.__file__) + os.sep, "<frozen "
_IMPORTING = {"_frozen_importlib", "importlib._bootstrap"}  # two names of one module
_HOT = 2  # calls or jumps, after which a site may specialize


def start(run: ProgramRun, generic: tuple[str, ...] | None = None) -> None:
    """`generic` holds file names. Code that is monitored neither specializes nor gets traced."""
    if generic is not None:
        adaptive.apply_to_code_in(generic, lambda code: instrument.keep_generic([code]))
        return
    monitoring, counts = vars(sys).get("monitoring"), Counter[CodeType]()
    if monitoring is None:
        return

    def count(code: CodeType, *offsets: int) -> object:
        if not code.co_filename.startswith(_LIBRARY):
            return monitoring.DISABLE
        modules = _modules_from(sys._getframe(1))
        if not _IMPORTING.isdisjoint(modules):
            return None  # the work of an import is not the program's
        counts[code] += 1
        if counts[code] < _HOT:
            return None
        note("hot", modules[0], code.co_filename, modules[1:])
        return monitoring.DISABLE

    monitoring.use_tool_id(TOOL, "fuzzvm")
    for event in (monitoring.events.PY_START, monitoring.events.JUMP):
        monitoring.register_callback(TOOL, event, count)
    monitoring.set_events(TOOL, monitoring.events.PY_START | monitoring.events.JUMP)
    run.afterwards.append(lambda: monitoring.set_events(TOOL, 0))


def _modules_from(frame: FrameType | None) -> list[str]:
    found: dict[str, None] = {}
    while frame:
        if frame.f_code.co_filename.startswith(_LIBRARY):
            found[frame.f_globals.get("__name__", "")] = None
        frame = frame.f_back
    return [*found]
