"""Find programs that CPython runs differently once it has specialized or compiled them.

The names in `__all__` and `fuzzvm.strategies` are public. Every other module is private.
"""

from fuzzvm.checker import check
from fuzzvm.errors import HarnessError, InputError
from fuzzvm.minimizer import minimize

__all__ = ["HarnessError", "InputError", "check", "minimize"]
