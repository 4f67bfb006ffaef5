"""`fuzzvm fuzz`"""

import os
import secrets
import shutil
import signal
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from fuzzvm.campaign import Plan, Shard, Store, StoredFinding, planning
from fuzzvm.campaign.accounts import account_of_run, blocks_needed
from fuzzvm.campaign.coordinator import Campaign
from fuzzvm.campaign.files import as_json as finding_json
from fuzzvm.campaign.migration import add_missing_evidence
from fuzzvm.campaign.numbers import MAX_SHARDS
from fuzzvm.campaign.ownership import PROGRAMS, claim
from fuzzvm.campaign.pool import LocalPool, Pool
from fuzzvm.campaign.recorder import Recorder
from fuzzvm.causes import Finding
from fuzzvm.causes.known import Corpus
from fuzzvm.cli import common
from fuzzvm.compare.account import Account, Status
from fuzzvm.corpus.changes import changes
from fuzzvm.deopts import signals_left_out
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.config import load_config
from fuzzvm.report import campaigns, changed_lines, issue, sites
from fuzzvm.targets import Runner, cache
from fuzzvm.worker.protocol import Limits

_DEFAULT_SECONDS = 60.0
_PROGRAM_SECONDS = 2.0
_LOG_SECONDS = 10.0


def _parse_shard(_context: object, _parameter: object, text: str | None) -> Shard | None:
    try:
        return None if text is None else Shard.parse(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not I/N with 1 <= I <= N <= {MAX_SHARDS}") from None


@click.command()
@common.target_option
@common.baseline_option
@click.option(
    "--focus",
    metavar="NAME",
    multiple=True,
    help="Start with what reaches this instruction or micro-op, or a glob of them. Repeatable.",
)
@click.option(
    "--time",
    "seconds",
    metavar="DURATION",
    callback=common.parse_duration,
    help="How long to search: 90, 10m, 1h30m.  [default: 60 unless --count is given, and in a"
    " review as long as a verdict takes]",
)
@click.option("--count", type=click.IntRange(1), metavar="N", help="Stop after N programs.")
@click.option("--seed", type=int, metavar="N", help="[default: the folder's last, else random]")
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="[default: one per core]")
@click.option(
    "--cluster", metavar="ADDRESS", help="Run on the workers of this Dask scheduler, not here."
)
@click.option(
    "--shard",
    metavar="I/N",
    callback=_parse_shard,
    help="Run only the programs of the Ith of N shards.  [default: the folder's last, else 1/1]",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="fuzzvm-out",
    show_default=True,
    help="Where findings go. A campaign that is there already is resumed.",
)
@click.option(
    "--no-minimize", is_flag=True, help="Store failing cases without reducing their source."
)
@click.option(
    "--no-corpus", is_flag=True, help="Neither take seeds from the corpus nor recognise its bugs."
)
@click.option(
    "--seeds",
    "seed_folders",
    type=click.Path(path_type=Path),
    metavar="DIR",
    multiple=True,
    help="Also make scenarios of the scripts and test functions under DIR. Repeatable.",
)
@click.option(
    "--unguided", is_flag=True, help="Let the seed and a number alone decide each program."
)
@click.option(
    "--keep-programs",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write one case of every program to DIR.",
)
@common.engines_option
@common.env_option
@common.timeout_option(
    f"CPU time for each program on each engine.  [default: {_PROGRAM_SECONDS:g}]"
)
@click.option(
    "--fail-on",
    type=click.Choice(["deopt", "unreached"]),
    multiple=True,
    help="Also fail for a deopt finding, or for a changed line that never ran. Repeatable.",
)
@common.json_option
def fuzz(
    target: str | None,
    baseline: str | None,
    focus: tuple[str, ...],
    seconds: float | None,
    count: int | None,
    seed: int | None,
    jobs: int | None,
    cluster: str | None,
    shard: Shard | None,
    out: Path,
    no_minimize: bool,
    no_corpus: bool,
    seed_folders: tuple[Path, ...],
    unguided: bool,
    keep_programs: Path | None,
    engines: list[str] | None,
    env: tuple[tuple[str, str], ...],
    timeout: float | None,
    fail_on: tuple[str, ...],
    as_json: bool,
) -> Status:
    """Generate programs, compare the engines on them, and store a reproducer for each finding."""
    start = os.times()
    if is_unlimited := seconds is None and count is None:
        seconds = _DEFAULT_SECONDS
    if cluster is not None and jobs:
        raise click.UsageError("--jobs has no effect with --cluster: each worker thread is a job")
    if cluster is not None and not find_spec("distributed"):
        raise InputError("--cluster needs Dask: pip install 'fuzzvm[cluster]'")
    if cluster is not None and baseline is not None:
        raise click.UsageError("--baseline needs both builds on this machine: leave out --cluster")
    if focus and unguided:
        raise click.UsageError("--focus changes the order of the programs: leave out --unguided")
    if "unreached" in fail_on and baseline is None:
        raise click.UsageError("--fail-on unreached is about a patch's lines: give --baseline")
    corpus = Corpus() if no_corpus else Corpus.read(load_config().corpus)
    choices = Choices(target, engines, env, baseline=baseline)
    abilities = choices.abilities_for(choices.target_for())
    chosen = abilities.to_compare(engines)
    left_out = abilities.left_out(engines) | abilities.missing_variants(chosen)
    draw = secrets.randbits(32) if seed is None else seed
    limits = Limits(seconds=timeout or _PROGRAM_SECONDS)
    plan = Plan(abilities, chosen, draw, limits, minimize=not no_minimize, guided=not unguided)
    plan = planning.patched(plan, common.note)
    with Runner(plan.abilities) as runner:
        unsought = signals_left_out(runner, chosen)
        for line in sites.left_out_lines(unsought):
            common.note(line)
        plan = planning.surveyed(runner, plan)
        plan = plan if unguided else planning.aimed(runner, plan, focus, common.note)
        plan = planning.seeded(runner, plan, corpus.entries, seed_folders, common.note)

    if keep_programs:
        claim(keep_programs, PROGRAMS)
    with Store(out, common.note) as store:
        seed = next(each for each in (seed, store.seed, draw) if each is not None)
        store.shard = shard or store.shard
        plan = replace(plan, seed=seed, corpus=corpus)
        for line in campaigns.opening_lines(plan, store.shard):
            common.note(line)
        for name, reason in left_out.items():
            common.note(f"{name} left out: {reason}")
        recorder = recorder_for(plan, store, left_out, as_json, prints_deopts=False)
        add_missing_evidence(recorder)
        recorder.look_up_stored()
        # In a review the baseline tells old from new, and no entry may excuse what a patch breaks.
        listed = [] if abilities.baseline else corpus.regions_on(abilities.target.release)
        campaign = Campaign(recorder, listed, keep_programs, start)
        with _progress(recorder, seconds, count, as_json) as on_progress:
            if cluster is None:
                pool: Pool = LocalPool(plan, jobs or common.cores())
            else:
                pool = _connect(cluster, plan, target or load_config().target)
            _stop_on_signals(campaign)
            with ThreadPoolExecutor(1) as beside:
                entries = corpus.entries if abilities.baseline else ()
                tried = beside.submit(changes, abilities, entries, lambda: campaign.interrupted)
                blocks = blocks_needed(recorder.run) if is_unlimited else 0
                campaign.run(pool, seconds, count, on_progress, blocks)
            recorder.add_corpus_changes(tried.result().fixed, tried.result().brought_back)

    if as_json:
        summary = campaigns.summary_json(recorder, campaign.interrupted)
        common.emit({**summary, "signals_left_out": unsought})
    else:
        click.echo(campaigns.summary_text(recorder, campaign.interrupted))
    return common.conclude(_account(recorder, fail_on))


def recorder_for(
    plan: Plan,
    store: Store,
    left_out: Mapping[str, str],
    as_json: bool,
    *,
    prints_deopts: bool = True,
) -> Recorder:
    """One that prints each finding as it comes. A campaign leaves those of deopts to its totals."""
    target = plan.abilities.target

    def announce(finding: StoredFinding, reproducer: Path) -> None:
        if as_json:
            common.emit({**finding_json(finding), "repro": str(reproducer)})
        elif prints_deopts or finding.is_bug:
            print(campaigns.finding_text(finding, target.release, reproducer), flush=True)

    def bug_report(found: Finding) -> str:
        baseline = plan.abilities.baseline
        report = issue.as_markdown(
            target, found.divergence, found.cause, found.reproducer, found.suspect.region
        )
        if baseline and found.introduced:
            report += changed_lines.for_a_bug_report(baseline, found.changed_lines)
        return report

    return Recorder(plan, store, left_out, bug_report, announce)


def _connect(address: str, plan: Plan, spec: str) -> Pool:
    from fuzzvm.campaign.cluster import ClusterPool  # Dask is optional, and slow to import

    target = plan.abilities.target
    if cache.is_version(spec):
        spec = target.release  # another node might take `3.14` for another release
    elif os.sep in spec or not shutil.which(spec):
        spec = str(target.path)
    return ClusterPool(address, plan, spec, common.note)


def _account(recorder: Recorder, fail_on: Collection[str]) -> Account:
    return account_of_run(
        recorder.run,
        recorder.store.runs.values(),
        recorder.news(),
        recorder.waiting,
        failures=recorder.failures,
        fail_on=fail_on,
    )


def _stop_on_signals(campaign: Campaign) -> None:
    """An exception could strike between two steps that belong together, so none is raised."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: setattr(campaign, "interrupted", True))


@contextmanager
def _progress(
    recorder: Recorder, seconds: float | None, count: int | None, as_json: bool
) -> Iterator[Callable[[], None]]:
    """A live bar on a terminal, and a line now and then in a log."""
    console = Console(stderr=True, soft_wrap=True)
    started = logged = time.monotonic()
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    bar = Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=os.isatty(1) and not as_json,  # findings scroll above the bar
        disable=not console.is_terminal,
    )
    task = bar.add_task("starting", total=1)

    def update() -> None:
        nonlocal logged
        recorder.plan.abilities.require_unchanged()  # which ends the run, not only a task
        now, text = time.monotonic(), campaigns.progress_text(recorder)
        shares = seconds and (now - started) / seconds, count and recorder.run.programs / count
        bar.update(task, description=text, completed=min(max(each or 0 for each in shares), 0.999))
        if bar.disable and now > logged + _LOG_SECONDS:
            click.echo(f"{now - started:.0f} s: {text}", err=True)
            logged = now

    if bar.disable:
        yield update
    else:
        with bar:
            yield update
