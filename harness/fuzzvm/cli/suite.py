"""`fuzzvm suite`"""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from fuzzvm.campaign import Ending, Plan, Store
from fuzzvm.campaign.recorder import Recorder
from fuzzvm.causes.known import Corpus
from fuzzvm.cli import common
from fuzzvm.cli.fuzz import recorder_for
from fuzzvm.compare.account import Status
from fuzzvm.compare.checker import under_stress
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.config import load_config
from fuzzvm.report import suites
from fuzzvm.suite.cases import Extracted
from fuzzvm.suite.project import prepare
from fuzzvm.suite.review import REPEATS, TEST_SECONDS, Review
from fuzzvm.targets.engines import NATIVE
from fuzzvm.worker.protocol import Limits


@click.command()
@click.argument("names", metavar="PATH_OR_MODULE...", nargs=-1, required=True)
@common.target_option
@common.baseline_option
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where findings go. A run that was interrupted there is resumed.  [default: in the cache]",
)
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="[default: one per core]")
@click.option(
    "--repeat",
    type=click.IntRange(1),
    default=REPEATS,
    show_default=True,
    metavar="N",
    help="Run each test up to N times, so that its code gets hot.",
)
@click.option("--no-stress", is_flag=True, help="Leave the JIT's thresholds as they are.")
@click.option("--no-minimize", is_flag=True, help="Name the tests that differ, and reduce none.")
@click.option("--no-corpus", is_flag=True, help="Do not recognise the corpus.")
@common.include_option
@common.engines_option
@common.env_option
@common.timeout_option(f"CPU time for each test on the reference.  [default: {TEST_SECONDS:g}]")
@common.json_option
def suite(
    names: tuple[str, ...],
    target: str | None,
    baseline: str | None,
    out: Path | None,
    jobs: int | None,
    repeat: int,
    no_stress: bool,
    no_minimize: bool,
    no_corpus: bool,
    include: tuple[str, ...],
    engines: list[str] | None,
    env: tuple[tuple[str, str], ...],
    timeout: float | None,
    as_json: bool,
) -> Status:
    """Run pytest, unittest or doctest suites on every engine, and reduce each test that differs.

    Takes project folders, test files, and the dotted names of modules, classes and tests. Tests run
    in a copy of their project, with your rights and no sandbox.
    """
    choices = Choices(target, engines, env, timeout, stress=not no_stress, baseline=baseline)
    review = review_for(choices, include, jobs)
    review.repeats = repeat
    prepared = prepare(names, review.abilities.target, common.note)
    corpus = Corpus() if no_corpus else Corpus.read(load_config().corpus)
    with Store(out or prepared[0].home / "campaign", common.note) as store:
        plan = Plan(
            review.abilities, review.engines, store.seed or 0, Limits(), guided=False, corpus=corpus
        )
        recorder = recorder_for(plan, store, review.abilities.left_out(review.engines), as_json)
        recorder.look_up_stored()
        review.progress, ending = store.folder / ".suite-parts", Ending.INTERRUPTED
        with suppress(KeyboardInterrupt):
            for each in prepared:
                compared = review.compare(each)
                if not no_minimize:
                    review.reduce(compared, partial(_record, recorder))
            shutil.rmtree(review.progress, ignore_errors=True)
            ending = Ending.FINISHED
        tally = review.tally
        recorder.count_tests(tally.tests, tally.engines, tally.cpu_seconds)
        recorder.save(recorder.inherited(), ending)
    if as_json:
        totals = {"findings": len(recorder.signatures), "new_findings": len(recorder.new)}
        common.emit({**suites.as_json(tally), **totals, "out": str(store.folder)})
    else:
        click.echo("\n".join(suites.as_lines(tally)))
        common.note(f"The campaign is in {store.folder}")
    status = common.conclude(tally.account(interrupted=ending is Ending.INTERRUPTED))
    if ending is Ending.INTERRUPTED:
        sys.stdout.flush()
        os._exit(status)  # The workers end with this process, and their threads would not.
    return status


def review_for(choices: Choices, include: Sequence[str], jobs: int | None = None) -> Review:
    abilities = choices.abilities_for(choices.target_for())
    abilities = under_stress(abilities) if choices.stress else abilities
    review = Review(abilities, choices, jobs or common.cores(), common.note, include=tuple(include))
    for name, reason in abilities.left_out(choices.engines or NATIVE).items():
        common.note(f"{name} left out: {reason}")
    return review


def _record(recorder: Recorder, extracted: Extracted) -> bool:
    """Store a test's finding, and return whether the corpus knows its bug."""
    files = {name: path.read_bytes() for name, path in extracted.files.items()}
    return recorder.add_test_finding(extracted.finding, files)
