"""The `fuzzvm` command. One module per subcommand."""

import sys

from fuzzvm.errors import InputError, require_posix


def main() -> None:
    try:
        require_posix()
    except InputError as error:
        print(f"fuzzvm: {error}", file=sys.stderr)
        sys.exit(2)
    from fuzzvm.cli.commands import dispatch  # its imports need POSIX

    sys.exit(dispatch())
