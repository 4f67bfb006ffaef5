"""The VM's own exceptions."""

from collections.abc import Callable
from typing import NoReturn


class UnsupportedError(Exception):
    """The VM cannot do this on this build. The message names what it lacks.

    If an instruction raises it, the machine abstains and runs no more of the program.
    """


class BudgetExceeded(BaseException):
    """The program ran more instructions than the machine allows.

    No handler of the program can run after this, since that would take another instruction.
    """


def refusing(reason: str) -> Callable[..., NoReturn]:
    """A stand-in for a function that this build lacks. Only the programs that need it are lost."""

    def refuse(*arguments: object) -> NoReturn:
        raise UnsupportedError(reason)

    return refuse
