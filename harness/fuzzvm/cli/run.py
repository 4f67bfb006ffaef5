"""`fuzzvm run`"""

import json
import signal
from typing import TextIO

import click

from fuzzvm.cli import common
from fuzzvm.compare.account import Status
from fuzzvm.compare.checker import Checker
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.targets.engines import canonical_name, is_virtual
from fuzzvm.targets.foreground import run_in_foreground
from fuzzvm.worker.protocol import Ending


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("file")
@click.argument("arguments", metavar="[ARG]...", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--engine", type=canonical_name, default="vm-plain", show_default=True, metavar="NAME"
)
@common.target_option
@common.env_option
@common.timeout_option("Stop the script after this long, with status 3.  [default: no limit]")
@click.option(
    "--stats",
    type=click.File("w", lazy=False),
    help="Write the number of instructions that the VM executed to this file, as JSON.",
)
@click.option(
    "--include",
    metavar="PACKAGE",
    multiple=True,
    help="Run this package's modules in the VM too. Repeatable.",
)
@click.option("--trace", is_flag=True, help="Print the VM's events to stderr.")
def run(
    file: str,
    arguments: tuple[str, ...],
    engine: str,
    target: str | None,
    env: tuple[tuple[str, str], ...],
    timeout: float | None,
    stats: TextIO | None,
    include: tuple[str, ...],
    trace: bool,
) -> int:
    """Run a script on one engine, passing on its streams and its exit status.

    Options go before FILE. Whatever follows FILE is the script's.
    """
    if (include or trace) and not is_virtual(engine):
        raise InputError(f"--include and --trace need a VM engine, not {engine}")
    abilities = Checker(Choices(target, [engine], env)).runner_for(Input.of_file(file)).abilities
    used = abilities.target
    if not abilities.choose([engine]):
        raise InputError(f"{used.release} cannot run {engine}: {abilities.missing[engine]}")

    outcome = run_in_foreground(
        used,
        abilities.engines[engine],
        [file, *arguments],
        include=include,
        trace=trace,
        timeout=timeout,
    )
    if stats is not None:
        instructions = outcome.instructions if is_virtual(engine) else 0
        record = {"engine": engine, "instructions": instructions, "abstention": outcome.abstention}
        stats.write(json.dumps(record) + "\n")
    if outcome.ending is Ending.TIME:
        common.complain(f"{file} was stopped after {timeout:g} s")
        return Status.INCONCLUSIVE
    if outcome.ending is Ending.CRASH:
        common.complain(f"{file} was killed: {signal.strsignal(-outcome.status)}")
        return 128 - outcome.status  # as a shell reports it
    return outcome.status
