"""`fuzzvm report`"""

import os
from dataclasses import replace
from pathlib import Path

import click

from fuzzvm.campaign.files import write_atomically
from fuzzvm.campaign.ownership import REPORT, claim
from fuzzvm.causes.known import Corpus
from fuzzvm.cli import common
from fuzzvm.compare.account import Account, Status, status_of
from fuzzvm.errors import InputError
from fuzzvm.inputs.config import load_config
from fuzzvm.inputs.corpus import entries
from fuzzvm.report.text import printable

_GROUPS = [  # the JSON key, whether of deopts, whether known
    ("new", False, False),
    ("known", False, True),
    ("new_deopts", True, False),
    ("known_deopts", True, True),
]


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--out",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the three files go.  [default: DIR/report]",
)
@click.option(
    "--corpus",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Tell known from new by this corpus, as it is now.  [default: by the stored labels]",
)
@click.option(
    "--no-shipped", is_flag=True, help="With --corpus: ignore the bugs that ship with fuzzvm."
)
@click.option(
    "--fail-on", type=click.Choice(["deopt"]), help="Let new deopt findings fail in the JUnit file."
)
@common.json_option
def report(
    folder: Path,
    out: Path | None,
    corpus: Path | None,
    no_shipped: bool,
    fail_on: str | None,
    as_json: bool,
) -> Status:
    """Write a campaign's report as one HTML page, Markdown and JUnit XML.

    The campaign may still be running. New findings do not change the exit status.
    """
    from fuzzvm.report import digest as formats  # slow to import, and no other command needs it

    if no_shipped and corpus is None:
        raise click.UsageError("--no-shipped needs --corpus")
    bugs = Corpus.read(corpus or load_config().corpus)
    if corpus and no_shipped:
        bugs = replace(bugs, entries=(*entries(corpus),))
    digest = formats.read_digest(folder, bugs, judge=corpus is not None)
    out = out or folder / "report"
    paths = {"html": out / "report.html", "markdown": out / "report.md", "junit": out / "junit.xml"}
    texts = {
        "html": formats.as_html(digest),
        "markdown": formats.as_markdown(digest),
        "junit": formats.as_junit(digest, fail_on_deopt=bool(fail_on)),
    }
    claim(out, REPORT)
    try:
        for name, path in paths.items():
            write_atomically(path, texts[name].encode(), out / f".draft-{os.getpid()}")
    except OSError as error:
        raise InputError(f"cannot write the report to {out}: {error.strerror}") from None

    if as_json:
        ids = {
            key: [case.finding.id for case in digest.select(deopt=deopt, known=known)]
            for key, deopt, known in _GROUPS
        }
        common.emit({**{name: str(path) for name, path in paths.items()}, **ids})
    else:
        click.echo(digest.headline)
        for case in digest.failing(deopts=bool(fail_on)):
            click.echo(f"  {printable(case.title)}  [{printable(case.finding.signature)}]")
        for path in paths.values():
            click.echo(printable(f"Wrote {path}"))
    for problem in digest.damage:
        common.complain(problem)
    return status_of(Account(meant=1, compared=1, refusals=tuple(map(str, digest.damage))))
