"""Plays cases, one after another, in a fork of the server.

A case arrives as fragments of source. Each fragment is compiled once, and each case runs fresh
copies of its fragments in a new namespace. All that goes back is a digest of each observation.
"""

import builtins
import marshal
import os
import re
import signal
import sys
import time
import warnings
from binascii import crc32
from contextlib import suppress
from itertools import compress
from types import CodeType
from typing import Any

from fuzzvm.worker import batch, marks
from fuzzvm.worker.engines import Engine
from fuzzvm.worker.protocol import Plays
from fuzzvm.worker.reach import Reach
from fuzzvm.worker.snapshot import make_snapshot

globals()["__builtins__"] = dict(vars(builtins))  # cases may replace any of them

MAX_CASES = 4000
"""The most in one fork. Specialization silently stops once the versions of dict keys run out."""

_IMPORT_SECONDS = 5
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
_is_error = BaseException.__subclasscheck__
_traceback_of, _context_of = (
    vars(BaseException)[n].__get__ for n in ("__traceback__", "__context__")
)
# The order of a set may follow addresses, and where the recursion limit strikes is up to the tier.
# Types go by this hash, which runs no code of a metaclass and, unlike `id`, no audit hook.
_UNSTEADY = frozenset(map(object.__hash__, (set, frozenset, RecursionError)))
_snapshot = make_snapshot("")  # of no file, so that it shows no lines
_MODULE = compile("", batch.FILENAME, "exec")


def describe(values: Any, lines: list[int]) -> str:
    """Describe a list about as exactly as a snapshot does, and many times faster.

    The lines of its errors' tracebacks are added to `lines`. All this only has to tell engines
    apart: a difference is looked at with snapshots before it counts.
    """
    if type(values) is not list:
        return _snapshot(values)
    details: list[object] = []
    for error in compress(values, map(_is_error, map(type, values))):
        entry = type(error) is not RecursionError and _traceback_of(error)
        while entry:
            lines.append(entry.tb_lineno or 0)
            entry = entry.tb_next
        details += (type(error) is AttributeError and error.name, _context_of(error) is None)
    if _UNSTEADY.isdisjoint(map(object.__hash__, map(type, values))):
        try:
            return f"{values!r}{details}"
        except BaseException:  # an object's own `__repr__` has raised, or an int is too long
            pass
    return _snapshot(values)


def _digest(text: str) -> int:
    return crc32(_ADDRESS.sub("", text).encode(errors="surrogatepass"))


def play(engine: Engine, reach: Reach, plays: Plays, start: int, limit: float, report: int) -> None:
    """Play from `start` on. Each case writes to `report`, so a death points at the next."""
    warnings.simplefilter("ignore")
    sys.unraisablehook = id  # what a finalizer raises would flood stderr
    signal.setitimer(signal.ITIMER_PROF, _IMPORT_SECONDS)
    for name in plays.modules:
        with suppress(BaseException):  # the case that needs it will raise in its turn
            __import__(name)
    restore, compiled = batch.checkpoint_process(), dict(plays.compiled)
    for number in range(start, min(start + MAX_CASES, len(plays.cases))):
        signal.setitimer(signal.ITIMER_PROF, plays.seconds[number] if plays.seconds else limit)
        started = time.thread_time()
        is_inquired = plays.reach_interval and number % plays.reach_interval == 0
        batch.forget_rare_events()
        result = _run(engine, reach if is_inquired else None, plays, number, compiled)
        restore()
        record = *result, time.thread_time() - started, os.lseek(2, 0, os.SEEK_CUR)
        os.write(report, batch.framed(record))
        if sys.exception():  # a faulty tier has left it as handled, and the next would see it
            os._exit(0)


def _run(
    engine: Engine, reach: Reach | None, plays: Plays, number: int, compiled: dict[str, bytes]
) -> tuple[Any, ...]:
    """Play one case, and return the first fields of a `Played`."""
    digests: list[int] = []
    lines: list[int] = []
    codes: list[CodeType] = []

    def observe(value: object) -> None:
        if reach and not digests:
            reach.warmed(_MODULE.replace(co_consts=(*codes,)))
        digests.append(_digest(describe(value, lines)))

    names: dict[str, Any] = {
        "__name__": "__main__",
        "__builtins__": vars(builtins),
        "observe": observe,
        "WARMUP": plays.warmup,
    }
    has_raised, new = False, []
    try:
        for source in plays.cases[number]:
            if source not in compiled:
                code = compile(source, batch.FILENAME, "exec", dont_inherit=True)
                compiled[source] = marshal.dumps(code)
                new.append((source, compiled[source]))
            codes.append(marshal.loads(compiled[source]))
        marks.take(plays.marks)  # those of the compiler and of the driver itself
        for code in codes:
            exec(code, names)
    except BaseException as error:
        sys.settrace(None)
        sys.setprofile(None)
        has_raised = True
        digests.append(_digest(describe([type(error), *names.get("log", [])[-500:]], lines)))
    lines_run = marks.take(plays.marks)
    module = _MODULE.replace(co_consts=(*codes,))
    reached = " ".join(batch.reach_of(plays.inquiry, reach, module)) if reach else ""
    names.clear()  # finalizers, and any crash in them, belong to this case and not the next
    abstains = engine.has_strayed(module)
    return (*digests,), hash((*lines,)), has_raised, abstains, reached, (*new,), lines_run
