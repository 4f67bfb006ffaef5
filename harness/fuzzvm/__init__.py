"""Find programs that CPython runs differently once it has specialized or compiled them.

The names in `__all__` and `fuzzvm.strategies` are public. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from fuzzvm.errors import BuildChanged, HarnessError, InputError, require_posix

if TYPE_CHECKING:
    from fuzzvm import strategies as strategies
    from fuzzvm.api import check, minimize

__all__ = ["BuildChanged", "HarnessError", "InputError", "check", "minimize"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on first use: pytest loads the plugin in projects that have no use for it."""
        if name == "strategies":
            return import_module("fuzzvm.strategies")
        if name not in __all__:
            raise AttributeError(f"module 'fuzzvm' has no attribute {name!r}")
        require_posix()
        return getattr(import_module("fuzzvm.api"), name)
