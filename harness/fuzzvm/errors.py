"""The two ways in which a command can fail without a verdict."""


class InputError(Exception):
    """The user asked for something that cannot be done. The message is one line."""


class HarnessError(Exception):
    """fuzzvm itself failed, so its silence about a program means nothing."""
