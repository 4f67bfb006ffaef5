"""Notes what the program draws on that differs from one run of `python` to the next.

Random numbers and threads are seen when they are used. The rest is guessed from the program's code.
"""

import opcode
import os
import random
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from fuzzvm.worker.adaptive import nested
from fuzzvm.worker.experiments import ProgramRun, note, wrap

_NAMES = {
    "hashes": ("hash", "set", "frozenset"),
    "addresses": ("id",),
    "the clock": ("time", "time_ns", "perf_counter", "perf_counter_ns", "monotonic", "now"),
    "its process id": ("getpid",),
}
_uses = cache(partial(note, "chance"))


def start(run: ProgramRun) -> None:
    for source, names in _NAMES.items():
        if run.has_name(*names):
            _uses(source)
    for code in nested(run.code):
        has_set = any(type(each) is frozenset for each in code.co_consts)
        if has_set or opcode.opmap["BUILD_SET"] in code.co_code[::2]:
            _uses("hashes")
    _watch_random()
    sys.addaudithook(lambda event, _: event.startswith("_thread.start_") and _uses("threads"))


def _watch_random() -> None:
    is_seeded = False

    def draw(original: Callable[..., Any], *arguments: object, **named: object) -> Any:
        if not is_seeded:
            _uses("random numbers")
        return original(*arguments, **named)

    def seed(original: Callable[..., Any], a: object = None, *rest: object, **named: object) -> Any:
        nonlocal is_seeded
        is_seeded = a is not None
        if not is_seeded:
            _uses("new generators")
        return original(a, *rest, **named)

    def seed_own(
        original: Callable[..., Any], self: object, a: object = None, *rest: object, **named: object
    ) -> Any:
        if a is None:
            _uses("new generators")
        return original(self, a, *rest, **named)

    def read(original: Callable[..., Any], *arguments: object) -> Any:
        _uses("the system's random bytes")
        return original(*arguments)

    for name in random.__all__:
        if not isinstance(vars(random)[name], type):
            wrap(random, name, seed if name == "seed" else draw)
    wrap(random.Random, "seed", seed_own)
    wrap(os, "urandom", read)
    wrap(random, "_urandom", read)
