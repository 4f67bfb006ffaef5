"""How each engine is switched on. Where there are several ways, `proofs` picks one that works."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from fuzzvm.errors import HarnessError
from fuzzvm.targets import cache
from fuzzvm.targets.interpreter import Target

COLD, WARM, JIT = NATIVE = "cold", "warm", "jit"
QUICK = "vm-quick"
"""The VM engine that predicts the deopts of `warm`."""
VM_JIT = "vm-jit"

# Variants that the harness uses for its own ends. Users cannot choose them.
EAGER_JIT = "eager-jit"
"""`jit` with its thresholds lowered, for searching."""
UNCACHED = "uncached"
"""`cold`, interrupted before each instruction to empty the type attribute cache."""
INTERRUPTED = "interrupted"
"""The control for `uncached`: interrupted just the same, but nothing is cleared."""
VARIANT_OF = {EAGER_JIT: JIT, UNCACHED: COLD, INTERRUPTED: COLD}

STOCK = "stock"
"""In place of an engine: `python FILE`, with nothing of ours in the process."""
_OF_BASELINE = "baseline-"
BASELINE = _OF_BASELINE + COLD
"""What `cold` is held against, so that a patch that is wrong on every tier shows."""

_BOOT = Path(__file__).parent.parent / "worker" / "boot.py"
_JIT_OFF = ("PYTHON_JIT", "0")
_JIT_ON = ("PYTHON_JIT", "1")


@dataclass(frozen=True)
class Engine:
    name: str
    switches: tuple[tuple[str, str], ...] = (_JIT_OFF,)
    """Environment variables."""
    setup: str = ""
    """What the worker does besides: see `worker.engines`."""
    build: Target | None = None
    """The baseline, for an engine that is not the target's."""

    def with_step(self, name: str, step: str) -> "Engine":
        return replace(self, name=name, setup=f"{self.setup},{step}".lstrip(","))

    def environment(self, target: Target) -> dict[str, str]:
        names = " ".join(name for name, _ in self.switches)
        ours = {"FUZZVM_SWITCHES": names, "FUZZVM_BYTECODE": _bytecode_folder(target)}
        return {**target.environment(), **dict(self.switches), **ours}

    def arguments(self, role: str) -> tuple[str, ...]:
        """The target's arguments for starting the worker in this role."""
        return str(_BOOT), role, vm_folder(), self.setup


def _bytecode_folder(target: Target) -> str:
    """Return where a build keeps its .pyc files, or nothing for a release, which may share them.

    It is among the facts about builds, which are removed when they are old.
    """
    digest = hashlib.sha256(ascii(target.stamps).encode()).hexdigest()[:24]
    return "" if target.is_fetched else str(cache.folder() / "facts" / f"bytecode-{digest}")


def canonical_name(typed: str) -> str:
    return typed.strip().lower().replace("_", "-")


def canonical_names(typed: Iterable[str]) -> list[str]:
    return [name for name in map(canonical_name, typed) if name]


def is_virtual(name: str) -> bool:
    return name.startswith("vm-")


def of_baseline(name: str) -> str:
    """The name of the same engine on the baseline."""
    return _OF_BASELINE + name


def tier_of(name: str) -> str:
    return name.removeprefix(_OF_BASELINE)


def warm() -> Engine:
    return Engine(WARM)


def jit() -> Engine:
    return Engine(JIT, (_JIT_ON,))


def virtual(tier: str, proof: Mapping[str, object]) -> Engine:
    return Engine(f"vm-{tier}", setup=f"vm-{tier} {proof!r}")


def cold_ways(target: Target) -> list[Engine]:
    """Ways to keep the target from specializing, the least intrusive first."""
    ways = []
    if target.series >= (3, 15):
        ways.append(Engine(COLD, (_JIT_OFF, ("PYTHON_SPECIALIZATION_OFF", "1"))))
    if target.free_threaded:  # other threads would run their own, unfrozen copies of the code
        ways.append(Engine(COLD, (_JIT_OFF, ("PYTHON_TLBC", "0"))))
    elif target.series >= (3, 13):
        ways.append(Engine(COLD, setup="freeze-counters"))
    ways.append(Engine(COLD, setup="monitor" if target.series >= (3, 12) else "freeze-warmup"))
    return [way.with_step(COLD, "verify-cold") for way in ways]


def eager_jit_ways(target: Target) -> list[Engine]:
    """Ways to have loops compiled within a few dozen rounds."""
    thresholds = {"JUMP_BACKWARD": "12", "SIDE_EXIT": "8", "RESUME": "20"}
    lowered = [(f"PYTHON_JIT_{name}_INITIAL_VALUE", value) for name, value in thresholds.items()]
    ways = [Engine(EAGER_JIT, (_JIT_ON, *lowered))]  # 3.13 ignores them, and is eager anyway
    ways += [Engine(EAGER_JIT, (_JIT_ON,), f"hasten-loops-{bits}") for bits in (4, 3)]
    return [*ways[1:], ways[0]] if target.series == (3, 14) else ways  # the likeliest first


def uncached_ways(cold: Engine) -> list[Engine]:
    """Ways to defeat the type cache, the fastest first. From 3.16 on, `sys` cannot clear it."""
    return [cold.with_step(UNCACHED, step) for step in ("clear-type-cache", "modify-types")]


def control_for(uncached: Engine) -> Engine:
    return uncached.with_step(INTERRUPTED, "control")


def vm_folder() -> str:
    spec = find_spec("refvm")  # locates the package without importing it
    if spec is None or not spec.submodule_search_locations:
        raise HarnessError("the refvm package is missing from this installation")
    return next(iter(spec.submodule_search_locations))
