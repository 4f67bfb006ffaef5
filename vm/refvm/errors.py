"""The VM's own exceptions."""


class UnsupportedError(Exception):
    """The VM does not know this version, build or opcode. The message names it."""


class BudgetExceeded(BaseException):
    """The program ran more instructions than the machine allows.

    No handler of the program can run after this, since that would take another instruction.
    """
