"""What a program has reached, as features: see `campaign.coverage`.

This runs for every program of a campaign, and under the JIT that it looks at. So its loops over
instructions are all inside builtins.
"""

import builtins
import opcode
import os
from binascii import crc32
from collections.abc import Callable, Iterable
from itertools import compress
from operator import attrgetter, itemgetter
from types import CodeType
from typing import Any

from fuzzvm.worker import adaptive

globals()["__builtins__"] = dict(vars(builtins))  # programs may replace any of them

_NUMBERS = adaptive.opcode_numbers()
_GENERIC = [f"op:{name}" for name in opcode.opname]
_OPCODE = vars(__import__("_opcode"))  # which has no stubs
_NAME = itemgetter(0)
_ADAPTIVE, _ORIGINAL = attrgetter("_co_code_adaptive"), attrgetter("co_code")
_IS_INSTRUCTION = b"\0" + b"\1" * 255  # for `translate`
_CACHED_REGISTERS = "_r00"  # from 3.15 on, each micro-op has a variant for each use of registers


def _specializations() -> dict[str, bool]:
    """Return the specializations that can run with the JIT off, and whether each has a counter."""
    counted = {name for names in adaptive.counted_families().values() for name in names}
    names = [name for names in vars(opcode)["_specializations"].values() for name in names]
    without_jit = [name for name in names if not name.endswith("_JIT") or "_NO_JIT" in name]
    return {name: name in counted for name in without_jit if name in _NUMBERS}


def _features_of(instruction: str) -> list[str]:
    if instruction in opcode.opmap:
        return [f"op:{instruction}"]
    return [f"hit:{instruction}", f"miss:{instruction}"]


def _header(name: str) -> str:
    """Return the text of an internal header, which alone names micro-ops, or "" if it is absent."""
    import sysconfig

    source = os.path.join(sysconfig.get_config_var("srcdir") or "", "Include")
    for folder in (sysconfig.get_path("include"), source):
        if os.path.exists(path := os.path.join(folder, "internal", name)):
            with open(path) as header:
                return header.read()
    return ""


class Reach:
    """Looks at one program after another, in one process."""

    def catalogue(self) -> list[str]:
        """Return every feature that can be listed in advance."""
        return []

    def definitions(self) -> list[str]:
        """See `Inquiry.DEFINITIONS`."""
        return []

    def generic(self, module: CodeType) -> list[str]:
        """Return the program's instructions as they were compiled."""
        return []

    def warmed(self, module: CodeType) -> None:
        """Called when the program first observes something, which is after its warm-up."""

    def finish(self, module: CodeType) -> list[str]:
        return []


class Specializations(Reach):
    """Reports specializations. A hit leaves no mark, but a site runs as soon as it specializes."""

    def __init__(self) -> None:
        self._counted, self._unmissed = _specializations(), adaptive.counter_constants()[1]
        self._names = {_NUMBERS[name]: name for name in self._counted}
        self._is_known = bytes([number in self._names for number in range(256)])

    def catalogue(self) -> list[str]:
        misses = [f"miss:{name}" for name, counted in self._counted.items() if counted]
        return [f"hit:{name}" for name in self._counted] + misses

    def definitions(self) -> list[str]:
        return [f"{name}={each}" for name in _NUMBERS for each in _features_of(name)]

    def generic(self, module: CodeType) -> list[str]:
        _, *functions = adaptive.nested(module)
        return [*map(_GENERIC.__getitem__, {*b"".join(map(_ORIGINAL, functions))[::2]})]

    def finish(self, module: CodeType) -> list[str]:
        codes = [*adaptive.nested(module)]
        units = b"".join(map(_ADAPTIVE, codes))
        opcodes, counters = units[::2], memoryview(units).cast("H")[1:]
        # A cache's low byte may look like a specialization, but in `co_code` it is zero.
        bases = b"".join(map(_ORIGINAL, codes))[::2]
        instructions = int.from_bytes(bases.translate(_IS_INSTRUCTION))
        specialized = int.from_bytes(opcodes.translate(self._is_known)) & instructions
        marks = specialized.to_bytes(len(opcodes))
        sites = set(zip(compress(opcodes, marks), compress(counters, marks), strict=False))
        features = set()
        for number, counter in sites:
            if name := self._names.get(number):
                missed = self._counted[name] and counter < self._unmissed
                features.add(f"miss:{name}" if missed else f"hit:{name}")
        return [*features]


class MicroOps(Reach):
    """Reports micro-ops. Executors are read twice, since a change may invalidate them."""

    def __init__(self) -> None:
        self._enter = _NUMBERS["ENTER_EXECUTOR"]
        self._traces: dict[tuple[int, int], list[str]] = {}
        self._features: dict[str, str] = {}

    def catalogue(self) -> list[str]:
        import re

        return [
            *map(self._feature, re.findall(r'\] = "(_\w+)",', _header("pycore_uop_metadata.h")))
        ]

    def definitions(self) -> list[str]:
        import re

        made = [f"{feature[len('uop:') :]}={feature}" for feature in self.catalogue()]
        expansions = re.findall(r"\[(\w+)\] = \{ \.nuops(.*)", _header("pycore_opcode_metadata.h"))
        for instruction, parts in expansions:
            names = re.findall(r"\{ (_\w+),", parts)
            made += [f"{name}={each}" for name in names for each in _features_of(instruction)]
        return made

    def warmed(self, module: CodeType) -> None:
        roots = []
        for code in adaptive.nested(module):
            raw: Any = code
            opcodes, unit = raw._co_code_adaptive[::2], -1
            while (unit := opcodes.find(self._enter, unit + 1)) >= 0:
                if code.co_code[2 * unit]:  # and not a cache's low byte
                    roots.append(_OPCODE["get_executor"](code, 2 * unit))
        for root in roots:
            for executor in adaptive.executors_from(root):
                if (key := (id(executor), len(executor))) not in self._traces:
                    self._traces[key] = [*map(_NAME, executor)]

    def finish(self, module: CodeType) -> list[str]:
        self.warmed(module)
        traces, self._traces = self._traces.values(), {}
        names = set[str]().union(*traces)
        for name in names.difference(self._features):
            self._features[name] = self._feature(name)
        # Two builds that optimize a trace otherwise differ in its checksum.
        sums = [f"trace:{crc32(' '.join(trace).encode())}" for trace in traces]
        return [*map(self._features.__getitem__, names), *sums, "program:compiled"] if sums else []

    @staticmethod
    def _feature(name: str) -> str:
        stem, suffix = name[: -len(_CACHED_REGISTERS)], name[-len(_CACHED_REGISTERS) :]
        return f"uop:{stem if suffix[:2] == '_r' and suffix[2:].isdigit() else name}"


class Guards(Reach):
    """The VM's guards that failed, invalidations that fired and preconditions that refused."""

    def __init__(
        self,
        everything: Callable[[], Iterable[str]],
        tripped: Callable[[], Iterable[str]],
        has_loaded: Callable[[], bool],
    ) -> None:
        """`has_loaded` says whether an executor came from the JIT's cache."""
        self._everything, self._tripped, self._has_loaded = everything, tripped, has_loaded

    def catalogue(self) -> list[str]:
        return [f"guard:{name}" for name in self._everything()]

    def finish(self, module: CodeType) -> list[str]:
        return [f"guard:{name}" for name in self._tripped()] + [
            "program:cached"
        ] * self._has_loaded()
