"""`fuzzvm minimize`"""

import sys
import time
from dataclasses import asdict
from pathlib import Path

import click
from rich.console import Console
from rich.status import Status as Spinner

from fuzzvm.api import Minimized
from fuzzvm.causes.diagnosis import InconclusiveError
from fuzzvm.causes.minimizer import Listener, minimize_script
from fuzzvm.cli import common
from fuzzvm.cli.scripts import Invocation, ScriptCommand, takes_scripts
from fuzzvm.compare import Blame, Divergence, Kind, Verdict
from fuzzvm.compare.account import Account, Omission, Status, of_verdict, status_of
from fuzzvm.errors import InputError
from fuzzvm.reduce import Reduction
from fuzzvm.reduce.passes.reducer import code_lines
from fuzzvm.reduce.reproducer import RUNS
from fuzzvm.report.text import excerpt, printable, resemblance
from fuzzvm.report.verdicts import blame_text, origin_text

_LOG_SECONDS = 5.0
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command(cls=ScriptCommand)
@takes_scripts
@common.baseline_option
@click.option("-o", "--output", type=_FILE, help="Write the reproducer here, not to stdout.")
@click.option("--report", type=_FILE, help="Also write a bug report, in Markdown.")
@click.option(
    "--time",
    "seconds",
    metavar="DURATION",
    callback=common.parse_duration,
    help="Stop reducing after this long, and keep the best so far: 90, 10m, 2h.",
)
@click.option("--unconfined", is_flag=True, help="Let mangled variants run with your rights.")
@common.engines_option
@common.json_option
def minimize(
    invocation: Invocation,
    output: Path | None,
    report: Path | None,
    seconds: float | None,
    unconfined: bool,
    as_json: bool,
) -> Status:
    """Reduce a script that crashes or diverges to a standalone reproducer of that failure.

    Ctrl-C keeps the best so far. The script and its variants can change nothing outside a scratch
    folder.
    """
    given = invocation.read_one()
    _require_writable([path for path in (output, report) if path], besides=given.path)
    progress = _Progress()
    try:
        done = minimize_script(
            given, invocation.choices, seconds, progress, confined=not unconfined
        )
    except InconclusiveError as error:
        common.complain(error)
        return status_of(of_verdict(given.name, Verdict.INCONCLUSIVE, str(error)))
    finally:
        progress.spinner.stop()

    if output:  # first, as a damaged corpus must not cost the work
        output.write_text(done.source, "utf-8")
    result = Minimized.of(given, done)
    if report and result.report:
        report.write_text(result.report, "utf-8")
    if as_json:
        fields = {name: value for name, value in asdict(result).items() if name != "report"}
        common.emit({"file": given.name, **fields})
    elif not output and sys.stdout.isatty():  # a script's comments may hold escape sequences
        click.echo("\n".join(printable(line.expandtabs()) for line in result.source.split("\n")))
    elif not output:
        click.echo(result.source.encode(), nl=False)
    _summarize(given.text, result)
    unproved = () if result.standalone else (Omission("the reproducer could not be proved"),)
    return status_of(Account(meant=1, compared=int(result.standalone), omissions=unproved))


def _require_writable(paths: list[Path], besides: Path) -> None:
    """Before the work, so that none of it is lost."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("the reproducer and the report need a file each")
    for path in paths:
        common.require_writable(path, besides)


def _summarize(original: str, result: Minimized) -> None:
    lines = [
        f"{code_lines(original)} lines to {code_lines(result.source)}, "
        f"with {result.calls:,} candidates" + " (stopped early)" * (not result.complete)
    ]
    if result.signature:
        lines.append(f"signature: {printable(result.signature)}")
        upstream = f" ({result.upstream})" if result.upstream else ""
        known = f"known: {result.known}{upstream}"
        lines.append(printable(known) if result.known else "new: no corpus entry has this cause")
    if result.resembles:
        lines.append(resemblance(result.resembles, result.differs))
    if result.introduced is not None:
        lines.append(origin_text(result.introduced))
    if result.failures is not None:
        lines.insert(1, f"it fails in {result.failures} of {RUNS} runs")
    if not result.standalone and result.kind is Kind.CRASH:
        lines.append(
            "it has crashed under fuzzvm, but not as a script on its own: the header has what it "
            "crashed with, and no report was written"
        )
    elif not result.standalone:
        lines.append(
            "it diverges under `fuzzvm check`, but was not confirmed as a script on its own: "
            "it has no assertion, and no report was written"
        )
    click.echo("\n".join(lines), err=True)


class _Progress(Listener):
    """A live line on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._logged = 0.0
        self.spinner = Spinner("looking for a divergence", console=self._console)
        if self._console.is_terminal:
            self.spinner.start()

    def diagnosed(self, release: str, divergence: Divergence) -> None:
        difference = divergence.difference
        sides = {divergence.reference: difference.expected, divergence.tested: difference.actual}
        if divergence.blame is Blame.NONE:
            sides = dict.fromkeys(sides, difference.actual)
        lines = [
            f"Minimizing on {release} ({divergence.kind}, {blame_text(divergence.blame)})",
            f"  {difference.place}:",
            *(f"    {name:<9} {excerpt(text)}" for name, text in sides.items()),
        ]
        self._console.out("\n".join(lines), highlight=False)

    def progressed(self, reduction: Reduction) -> None:
        text = f"{code_lines(reduction.source)} lines after {reduction.calls:,} candidates"
        self.spinner.update(text)
        if not self._console.is_terminal and time.monotonic() > self._logged + _LOG_SECONDS:
            click.echo(text, err=True)
            self._logged = time.monotonic()
