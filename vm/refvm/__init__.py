"""A reference VM for CPython's bytecode, which runs inside the CPython that it checks.

Importing this package works on any Python and loads nothing else. `prove` finds out what the VM
can do on this build, and `prepare` loads it.
"""

import importlib
import sys
from collections.abc import Mapping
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
    "prove",
    "refusal",
]

TIERS = ("plain", "quick", "jit")


def prepare(proof: Mapping[str, Any] | None = None) -> None:
    """Load the VM, or raise `UnsupportedError`. Further calls do nothing.

    `proof` has the fields of a `proof.Proof`. Without one, the build's rules of specialization are
    measured now, and the VM takes every opcode that it knows to be as it knows it.
    """
    if f"{__name__}.machine" in sys.modules:
        return
    _check_requirements()
    from .host.hiding import hidden_imports
    from .proof import PROOF

    if proof is None:
        from .proving.rules import measure_rules

        proof = {"rules": measure_rules()}
    vars(PROOF).update(proof)
    with hidden_imports(__name__):
        importlib.import_module(f"{__name__}.machine")


def prove() -> dict[str, Any]:
    """Try the VM against this build, and return what `proving.prove` reports.

    It takes a process of its own, which forks and has not loaded the VM yet.
    """
    _check_requirements()
    from . import proving

    return proving.prove()


def _check_requirements() -> None:
    if sys.hexversion < 0x030D0000:
        raise UnsupportedError("the VM needs Python 3.13 or later")
    try:
        importlib.import_module("_ctypes")
    except ImportError:
        raise UnsupportedError("the VM needs ctypes, which this build lacks") from None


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
