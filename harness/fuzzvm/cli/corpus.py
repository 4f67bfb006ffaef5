"""`fuzzvm corpus`"""

from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from fuzzvm.causes.known import Corpus
from fuzzvm.cli import common
from fuzzvm.compare import Kind
from fuzzvm.compare.account import Account, Status, status_of
from fuzzvm.corpus.admission import Admission
from fuzzvm.corpus.candidates import Candidate, described, findings_in, read_candidate
from fuzzvm.corpus.trial import Bench
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.config import load_config
from fuzzvm.inputs.corpus import entries
from fuzzvm.inputs.known import known_bugs
from fuzzvm.inputs.script import Input
from fuzzvm.report.text import printable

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
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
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
@click.option("--deopts", is_flag=True, help="Also take a campaign's deopt findings.")
@click.option("--same-as", metavar="ENTRY", help="Add no entry: record that it is this one's bug.")
@click.option(
    "--known-regions", is_flag=True, help="List the regions of known findings under their entries."
)
@_folder_option
@common.env_option
@common.timeout_option("CPU time for each run on each engine, kept in the header.")
def add(
    paths: tuple[Path, ...],
    targets: tuple[str, ...],
    name: str | None,
    cause: str | None,
    upstream: str | None,
    deopts: bool,
    same_as: str | None,
    known_regions: bool,
    folder: Path | None,
    env: tuple[tuple[str, str], ...],
    timeout: float | None,
) -> Status:
    """Confirm scripts, findings, or a campaign's new findings, and copy them into the corpus.

    Each runs several times with your rights, as pytest will run it. Its variants are confined.
    """
    folder, refusals = folder or load_config().corpus, []
    campaigns = {path: found for path in paths if (found := findings_in(path)) is not None}
    if (name or cause or upstream) and (campaigns or len(paths) > 1):
        raise InputError("--name, --cause and --upstream are for a single script or finding")
    if same_as is not None and (campaigns or name or cause or upstream):
        raise InputError(
            "--same-as is for scripts and findings, and not for a whole campaign. "
            "It adds no entry, so it takes no --name, --cause or --upstream"
        )
    known = Corpus.read(folder)
    owner = None if same_as is None else _entry_named(known, same_as)
    for spec in targets:  # a bad one is every candidate's problem
        Choices(spec).target_for()

    with closing(Bench(Choices(env=env, timeout=timeout))) as bench:
        admission = Admission(folder, targets, bench, partial(click.echo, err=True))
        for path in paths:
            if campaigns.get(path) == []:
                click.echo(printable(f"{path} has no findings"))
            for each in campaigns.get(path, [path]):
                try:
                    candidate = described(read_candidate(each), name, cause, upstream)
                    entry = known.named(candidate.known_as or "")
                    if owner:
                        done = admission.settle(candidate, owner)
                    elif entry and known_regions and candidate.regions:
                        done = admission.list_regions(candidate, entry)
                    else:
                        passed = path in campaigns and _why_pass_over(candidate, folder, deopts)
                        plain = not (name or cause or upstream)
                        done = passed or admission.admit(candidate, may_join=plain)
                    click.echo(printable(done))
                except InputError as error:
                    common.complain(error)
                    refusals.append(str(error))
    return status_of(Account(len(paths), len(paths), refusals=tuple(refusals)))


def _entry_named(known: Corpus, typed: str) -> Input:
    name = Path(typed).name.removesuffix(".py") + ".py"
    if entry := known.named(name):
        return entry
    raise InputError(f"--same-as: no entry is called {name} (`fuzzvm corpus list --all` has them)")


def _why_pass_over(candidate: Candidate, folder: Path, deopts: bool) -> str | None:
    """Return why this one of a whole campaign's findings is not to be added, if it is not."""
    found, known = candidate.entry.header, Corpus.read(folder)
    if known.named(candidate.known_as or "") or all(
        known.signatures_on(each).issuperset(found.signatures) for each in candidate.found_on
    ):
        return f"{candidate.name} is known already"
    if found.kind == Kind.DEOPT and not deopts:
        return f"{candidate.name} is left out: deopt findings take --deopts"
    return None


@corpus.command("list")
@click.option("--all", "everything", is_flag=True, help="Also show the bugs that ship with fuzzvm.")
@_folder_option
@common.json_option
def list_(everything: bool, folder: Path | None, as_json: bool) -> None:
    """Show each entry's blame, affected releases and cause."""
    for entry in (known_bugs if everything else entries)(folder or load_config().corpus):
        found = entry.header
        if as_json:
            common.emit({"file": str(entry.path), **asdict(found)})
        else:
            click.echo(printable(f"{entry.path.name}: {found.blame}, {' '.join(found.affected)}"))
            click.echo(printable(f"  {found.cause}"))
