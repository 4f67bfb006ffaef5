"""Options, exit statuses and output that the subcommands share."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
import pytimeparse2  # type: ignore[import-untyped]

from fuzzvm.compare.account import Account, Status, status_of
from fuzzvm.errors import InputError
from fuzzvm.report.text import printable
from fuzzvm.targets import DEFAULT_TARGET
from fuzzvm.targets.engines import canonical_names

_Command = TypeVar("_Command", bound=Callable[..., Any])


def complain(problem: object) -> None:
    click.echo(f"fuzzvm: {printable(str(problem))}", err=True)


def note(line: str) -> None:
    click.echo(printable(line), err=True)


def conclude(account: Account) -> Status:
    """Return the exit status, and say on stderr why a run that found nothing is not green."""
    status = status_of(account)
    for failure in account.failures:
        complain(failure)
    for gap in account.gaps if status is Status.INCONCLUSIVE else ():
        complain(f"inconclusive: {gap}")
    return status


def require_writable(path: Path, besides: Path) -> None:
    """Refuse an output that is the input, or cannot be written, before any work is done."""
    if path.exists() and path.samefile(besides):
        raise InputError(f"{path} is the input, which is never overwritten: name another file")
    if not os.access(path if path.exists() else path.parent, os.W_OK) or path.parent.is_file():
        raise InputError(f"cannot write {path}: its folder is missing, or it is read-only")


def emit(record: dict[str, Any]) -> None:
    click.echo(json.dumps(record))


def parse_duration(_context: object, _parameter: object, text: str | None) -> float | None:
    if text is None:
        return None
    seconds = pytimeparse2.parse(text.strip())
    if not isinstance(seconds, int | float) or not 0 < seconds < 1e8:
        raise click.BadParameter(f"{text!r} is not a positive duration such as 90, 10m or 1h30m")
    return float(seconds)


def _parse_engines(_context: object, _parameter: object, text: str | None) -> list[str] | None:
    return None if text is None else canonical_names(text.split(","))


def _parse_env(
    _context: object, _parameter: object, settings: tuple[str, ...]
) -> tuple[tuple[str, str], ...]:
    pairs = []
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not name or not equals:
            raise click.BadParameter(f"{setting!r} is not of the form KEY=VALUE")
        pairs.append((name, value))
    return tuple(pairs)


TARGET_HELP = "A path, a command, or a version to fetch: 3.14, 3.14.2, 3.14t."

target_option = click.option(
    "--target", metavar="PYTHON", help=f"{TARGET_HELP}  [default: {DEFAULT_TARGET}]"
)
baseline_option = click.option(
    "--baseline",
    metavar="PYTHON",
    help="The build without your patch. Only what it does not do sets the exit status.",
)
build_option = click.option(
    "--build",
    metavar="COMMAND",
    help="A shell command that leaves ./python in a checkout."
    "  [default: configure with a JIT and assertions, and make]",
)
include_option = click.option(
    "--include",
    metavar="PACKAGE",
    multiple=True,
    help="Run this package in the VM too, and compare its deopts. Repeatable.",
)
engines_option = click.option(
    "--engines",
    metavar="A,B",
    callback=_parse_engines,
    help="The engines to compare.  [default: all that the target can run]",
)
env_option = click.option(
    "--env",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_parse_env,
    help="Set a variable in the target's environment. Repeatable.",
)
fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["deopt"]),
    help="Also exit with 1 for a deopt mismatch, which is otherwise only shown.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def timeout_option(description: str) -> Callable[[_Command], _Command]:
    return click.option("--timeout", metavar="SECONDS", callback=parse_duration, help=description)


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
