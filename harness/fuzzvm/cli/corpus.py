"""`fuzzvm corpus`"""

from dataclasses import asdict, replace
from pathlib import Path

import click

from fuzzvm.checker import Choices
from fuzzvm.cli import common
from fuzzvm.config import load_config
from fuzzvm.corpus import entries
from fuzzvm.corpus.admission import admit, read_candidate
from fuzzvm.oracle import Result
from fuzzvm.report import verdicts
from fuzzvm.report.text import printable
from fuzzvm.targets import Target

_folder_option = click.option(
    "--corpus",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="The corpus folder.  [default: corpus]",
)


@click.group()
def corpus() -> None:
    """Keep scripts that show bugs, for pytest to run."""


@corpus.command()
@click.argument("path", metavar="FINDING_OR_FILE", type=click.Path(path_type=Path))
@click.option(
    "--target",
    "targets",
    metavar="PYTHON",
    multiple=True,
    help=f"{common.TARGET_HELP} Repeatable.  [default: the one in the header]",
)
@click.option("--name", help="The entry's file name.  [default: the finding's id or the file's]")
@click.option("--cause", help="One line on what CPython gets wrong.")
@click.option("--upstream", metavar="ISSUE", help="CPython's issue, such as gh-132011.")
@_folder_option
@common.env_option
@common.timeout_option("CPU time for each run on each engine, kept in the header.")
def add(
    path: Path,
    targets: tuple[str, ...],
    name: str | None,
    cause: str | None,
    upstream: str | None,
    folder: Path | None,
    env: tuple[tuple[str, str], ...],
    timeout: float | None,
) -> None:
    """Confirm a finding or a script, and copy it into the corpus with a header."""
    candidate = read_candidate(path)
    found = candidate.header
    found = replace(found, cause=cause or found.cause, upstream=upstream or found.upstream)
    candidate = replace(candidate, name=name or candidate.name, header=found)

    def show(target: Target, result: Result) -> None:
        click.echo(verdicts.as_text(str(candidate.path), target, result), err=True)

    choices = Choices(env=env, timeout=timeout)
    added = admit(candidate, folder or load_config().corpus, targets or [None], choices, show)
    click.echo(f"Added {added}")


@corpus.command("list")
@_folder_option
@common.json_option
def list_(folder: Path | None, as_json: bool) -> None:
    """Show each entry's blame, affected releases and cause."""
    for entry in entries(folder or load_config().corpus):
        found = entry.header
        if as_json:
            common.emit({"file": str(entry.path), **asdict(found)})
        else:
            click.echo(printable(f"{entry.path.name}: {found.blame}, {' '.join(found.affected)}"))
            click.echo(printable(f"  {found.cause}"))
