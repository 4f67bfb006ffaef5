"""A reference VM for CPython's bytecode, which runs inside the CPython that it checks.

Importing this package works on any Python and loads nothing else. `refusal` says whether the VM
can run here; `prepare` loads it.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from .errors import BudgetExceeded, UnsupportedError

if TYPE_CHECKING:
    from .machine import Machine

__all__ = [
    "TIERS",
    "BudgetExceeded",
    "Machine",
    "UnsupportedError",
    "checks",
    "memory_cache",
    "prepare",
    "refusal",
]

TIERS = ("plain", "quick", "jit")


def prepare() -> None:
    """Load the VM, or raise `UnsupportedError`. Further calls do nothing."""
    if f"{__name__}.machine" in sys.modules:
        return
    from .dialects import module_name
    from .host.hiding import hidden_imports

    module_name(sys.version_info[:2])
    try:
        importlib.import_module("_ctypes")
    except ImportError:
        raise UnsupportedError("the VM needs ctypes, which this build lacks") from None
    with hidden_imports(__name__):
        importlib.import_module(f"{__name__}.machine")


def refusal(tier: str = "plain") -> str | None:
    """Why this interpreter cannot run `tier`, or None if it can. Loads the VM to find out."""
    try:
        prepare()
        sys.modules[f"{__name__}.machine"].load_tier(tier)
        sys.modules[f"{__name__}.machine"].chosen_fault()
    except UnsupportedError as error:
        return str(error)
    return None


def checks(tier: str) -> list[str]:
    """The name of every guard, invalidation and precondition of `tier`, on this Python."""
    prepare()
    names: list[str] = sys.modules[f"{__name__}.machine"].checks_of(tier)
    return names


def memory_cache() -> Any:
    """Return an empty cache for the jit tier's executors, which needs no files."""
    prepare()
    sys.modules[f"{__name__}.machine"].load_tier("jit")
    return sys.modules[f"{__name__}.jit.cache"].Memory()


def __getattr__(name: str) -> Any:
    if name != "Machine":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    prepare()
    return sys.modules[f"{__name__}.machine"].Machine
