"""How `check`, `minimize` and `explain` are told what to run, as `python` itself would be."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import click

from fuzzvm.cli import common
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input

_ARGS = "fuzzvm.args"


@dataclass(frozen=True)
class Invocation:
    """What the command line says of the scripts."""

    choices: Choices
    names: tuple[str, ...]
    """Files, or the one module."""
    is_module: bool
    args: tuple[str, ...]
    include: tuple[str, ...]

    def read(self, name: str) -> Input:
        if self.is_module:
            given = Input.of_module(name, self.choices.target_for(), self.args)
        else:
            given = Input.of_file(name, self.args)
        return replace(given, include=self.include)

    def read_one(self) -> Input:
        if len(self.names) > 1:
            raise click.UsageError(
                f"give one script, then any arguments: {self.names[0]} -- ARG..."
            )
        return self.read(self.names[0])


class ScriptCommand(click.Command):
    """Click would take what follows `--` for more files."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        ctx.meta[_ARGS] = tuple(args[at + 1 :])
        return super().parse_args(ctx, args[:at])


def takes_scripts(command: Callable[..., int]) -> Callable[..., int]:
    """Give a `ScriptCommand` the shared options, which it gets as one `Invocation`."""

    @click.argument("files", metavar="FILE [-- ARG...]", nargs=-1)
    @click.option("-m", "module", metavar="MODULE", help="Run this module in place of a file.")
    @click.option(
        "-X", "options", metavar="OPTION", multiple=True, help="For the target. Repeatable."
    )
    @click.option("--stress", is_flag=True, help="Lower the JIT's thresholds, as a search does.")
    @common.include_option
    @common.target_option
    @common.env_option
    @common.timeout_option("CPU time for each run on each engine.  [default: 10]")
    @wraps(command)
    def parsed(files: tuple[str, ...], module: str | None, **rest: Any) -> int:
        args = click.get_current_context().meta[_ARGS]
        if not (files or module):  # `--` before the files, as for a name that starts with a dash
            files, args = args, ()
        if bool(files) == bool(module):
            raise click.UsageError("give either FILE or -m MODULE; arguments for it go after `--`")
        chosen = {name: rest.pop(name) for name in Choices.__dataclass_fields__ if name in rest}
        names = (module,) if module else files
        invocation = Invocation(Choices(**chosen), names, bool(module), args, rest.pop("include"))
        return command(invocation, **rest)

    return parsed
