"""The ways in which a command can fail without a verdict."""

import sys


class InputError(Exception):
    """The user asked for something that cannot be done. The message is one line."""


class HarnessError(Exception):
    """fuzzvm itself failed, so its silence about a program means nothing."""


class BuildChanged(Exception):
    """A binary was built again while it was under test, so results before and after do not mix."""


def require_posix() -> None:
    if sys.platform == "win32":
        raise InputError("Windows is not supported, as targets run in forks: use WSL")
