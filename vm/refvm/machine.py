"""The machine: what the worker sees of the VM."""

import functools
import importlib
import os
import sys
from collections.abc import Sequence
from itertools import repeat
from operator import length_hint
from sys import maxsize
from types import CodeType
from typing import Any, ClassVar, Self

from . import faults
from .dialects.current import DIALECT
from .errors import UnsupportedError, refusing
from .host.frames import CURRENT
from .host.functions import version_for
from .host.hiding import hidden_imports
from .host.stubs import make_stub, payload_of
from .interpreter import uses
from .interpreter.code import Code
from .interpreter.definitions import Handler
from .interpreter.dispatch import ENTRIES, HEADROOM
from .interpreter.imports import IncludeFinder
from .interpreter.limits import Watch
from .interpreter.tier import Tier
from .interpreter.tracing import Hooks, Printer, Stream, traced
from .proof import PROOF, Proof

_TIER_CLASSES = {
    "plain": ("interpreter.tier", "Tier"),
    "quick": ("quickening.tier", "QuickTier"),
    "jit": ("jit.tier", "JitTier"),
}
_CHECK_LISTS = {
    "plain": (),
    "quick": ("quickening.families",),
    "jit": ("quickening.families", "jit.recorder"),
}


@functools.cache
def load_tier(name: str) -> type[Tier]:
    if name not in _TIER_CLASSES:
        raise UnsupportedError(f"the VM has no tier {name!r}, only {', '.join(_TIER_CLASSES)}")
    module, class_name = _TIER_CLASSES[name]
    with hidden_imports(__package__):
        tier: type[Tier] = getattr(importlib.import_module(f"{__package__}.{module}"), class_name)
    return tier


def checks_of(tier: str) -> list[str]:
    """See `faults`. The jit tier is the quick tier and more."""
    load_tier(tier)
    listed = [f"{__package__}.{module}" for module in _CHECK_LISTS[tier]]
    return [name for module in listed for name in sys.modules[module].check_names()]


def chosen_fault(fault: str | None = None) -> str:
    """`fault`, or else the one that REFVM_FAULT names, or else "". An unknown one is refused."""
    fault = os.environ.get("REFVM_FAULT", "") if fault is None else fault
    if fault and fault not in checks_of("quick") and fault not in checks_of("jit"):
        raise UnsupportedError(
            f"REFVM_FAULT is {fault!r}, but the VM has no check of that name on this Python; "
            "`scripts/seeded-faults --list` shows those that it has"
        )
    return fault


class Machine:
    """Runs programs on one tier. Use it in a `with` block, and one at a time.

    `budget` limits the instructions. Imports of the packages in `include` run in the VM too.
    Tracing events go to `hooks`, or are printed to `trace`. The check named `fault` is switched
    off; by default, that which REFVM_FAULT names. The JIT stores its executors in `cache`, which
    `refvm.memory_cache` makes, or else on disk. `proof` says what the VM leaves out.
    """

    dialect: ClassVar = DIALECT

    def __init__(
        self,
        tier: str = "plain",
        *,
        budget: int | None = None,
        include: Sequence[str] = (),
        trace: Stream | None = None,
        hooks: Hooks | None = None,
        settings: Any = None,
        fault: str | None = None,
        cache: Any = None,
        proof: Proof = PROOF,
    ) -> None:
        self.proof = proof
        self.fault = chosen_fault(fault)
        # The guards that failed, invalidations that fired and preconditions that refused.
        self.tripped = faults.begin(self.fault)
        # Why this run must not be compared with CPython's, if it must not.
        self.abstention: str | None = None
        self.hooks: Hooks | None = None
        self.watch = Watch(self)
        self._finder = IncludeFinder(include, self.stub_for) if include else None
        # The dispatch loop takes one item an instruction, which both counts and limits them.
        self.budget, self.settings, self.cache = budget, settings, cache
        self._budget = maxsize if budget is None else budget
        self.fuel = self._fuel = repeat(None, self._budget)
        # By the id of the original, which the stub keeps alive.
        self._loaded: dict[int, tuple[CodeType, int]] = {}
        self.tier: Any = load_tier(tier)(self)
        self.table: list[Handler] = self._build_table()
        if hooks := hooks if trace is None else Printer(trace):
            self.set_hooks(hooks)

    def __enter__(self) -> Self:
        self.watch.cover_loaded_modules()
        if self._finder:
            self._finder.install()
        return self

    def __exit__(self, *exception: object) -> None:
        remaining = CURRENT.thread.remaining  # The program may have left a very low limit.
        remaining[0] += HEADROOM
        if self._finder:
            self._finder.uninstall()
        self.watch.restore()
        self.tier.close()
        self._loaded.clear()
        faults.begin("")
        remaining[0] -= HEADROOM
        # Finalizers and exit handlers may still call the program's functions.
        self.fuel = repeat(None, maxsize)

    @property
    def instructions(self) -> int:
        """How many instructions have run."""
        interpreted = self._budget - length_hint(self._fuel)
        return min(interpreted + int(self.tier.compiled_instructions), self._budget)

    def set_hooks(self, hooks: Hooks) -> None:
        """Report events to `hooks` from now on, also from frames that are running."""
        self.hooks = hooks
        self.tier.drop_executors()
        self.table[:] = traced(self._build_table(), hooks)

    def _build_table(self) -> list[Handler]:
        return uses.with_refusals(self.tier.build_table(), self.proof.unproved)

    def abstain(self, reason: str) -> None:
        self.abstention = self.abstention or reason

    def halt(self, reason: str) -> None:
        """Abstain, and run no further instruction, not even of a handler of exceptions."""
        self.abstain(reason)
        self.table[:] = [refusing(reason)] * len(self.table)

    def recover(self) -> None:
        """Undo `abstain` and `halt`, for a proof that goes on to another program."""
        self.abstention = None
        self.table[:] = self._build_table()

    def execute(self, code: CodeType, globals: dict[str, Any]) -> None:
        """Run module code, like `exec`."""
        exec(self.stub_for(code), globals)

    def loaded_code(self) -> list[CodeType]:
        return [payload_of(stub, ENTRIES).original for stub, _ in self._loaded.values()]

    def stub_for(self, code: CodeType) -> CodeType:
        """The code object that runs `code` in this machine."""
        return code if payload_of(code, ENTRIES) else self.load(code)[0]

    def load(self, original: CodeType) -> tuple[CodeType, int]:
        """The stub of `original`, and the version that functions made from it have."""
        if id(original) not in self._loaded:
            code = Code(original, self)
            code.unproved = uses.unproved_in(code, self.proof.unproved)
            self.tier.adopt(code)
            resumes_early = code.first_resume < code.find("RETURN_GENERATOR")
            stub = make_stub(
                original,
                code,
                ENTRIES,
                begins_early=code.begins_early,
                early_resume=code.oparg_at(code.first_resume) if resumes_early else None,
                receiver_slots=self.dialect.receiver_slots,
            )
            code.stub_offset = len(stub.co_code) - len(code.units)
            self._loaded[id(original)] = stub, version_for(stub)
        return self._loaded[id(original)]
