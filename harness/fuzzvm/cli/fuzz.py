"""`fuzzvm fuzz`"""

import os
import secrets
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from fuzzvm.campaign import Campaign, Plan, Store, StoredFinding, Tally
from fuzzvm.checker import Choices
from fuzzvm.cli import common
from fuzzvm.cli.check import fail_on_option
from fuzzvm.cli.common import Status
from fuzzvm.config import load_config
from fuzzvm.corpus import entries, known_signatures
from fuzzvm.errors import HarnessError
from fuzzvm.oracle import Kind
from fuzzvm.protocol import Limits
from fuzzvm.report import campaigns
from fuzzvm.targets import prove

_DEFAULT_SECONDS = 60.0
_PROGRAM_SECONDS = 2.0
_LOG_SECONDS = 10.0


@click.command()
@common.target_option
@click.option(
    "--time",
    "seconds",
    metavar="DURATION",
    callback=common.parse_duration,
    help="How long to search: 90, 10m, 2h.  [default: 60, unless --count is given]",
)
@click.option("--count", type=click.IntRange(1), metavar="N", help="Stop after N programs.")
@click.option("--seed", type=int, metavar="N", help="[default: the folder's last, else random]")
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="[default: one per core]")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="fuzzvm-out",
    show_default=True,
    help="Where findings go. A campaign that is there already is resumed.",
)
@click.option(
    "--no-minimize", is_flag=True, help="Store programs whole, and do not group by cause."
)
@click.option("--no-corpus", is_flag=True, help="Treat findings that are in the corpus as new.")
@common.engines_option
@common.env_option
@common.timeout_option(
    f"CPU time for each program on each engine.  [default: {_PROGRAM_SECONDS:g}]"
)
@fail_on_option
@common.json_option
def fuzz(
    target: str | None,
    seconds: float | None,
    count: int | None,
    seed: int | None,
    jobs: int | None,
    out: Path,
    no_minimize: bool,
    no_corpus: bool,
    engines: list[str] | None,
    env: tuple[tuple[str, str], ...],
    timeout: float | None,
    fail_on: str | None,
    as_json: bool,
) -> Status:
    """Generate programs, compare the engines on them, and store a reproducer for each finding."""
    if seconds is None and count is None:
        seconds = _DEFAULT_SECONDS
    corpus = [] if no_corpus else entries(load_config().corpus)
    abilities = prove(Choices(target, env=env).target_for(), engines)
    chosen, left_out = abilities.to_compare(engines), abilities.left_out(engines)
    known = known_signatures(corpus, abilities.target)
    proving = os.times()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with Store(out) as store:
        seed = next(each for each in (seed, store.seed, secrets.randbits(32)) if each is not None)
        limits = Limits(seconds=timeout or _PROGRAM_SECONDS)
        plan = Plan(abilities, chosen, seed, limits, minimize=not no_minimize)
        release = abilities.target.release
        click.echo(f"Fuzzing {release} on {', '.join(chosen)} with seed {seed}", err=True)
        for name, reason in left_out.items():
            click.echo(f"{name} left out: {reason}", err=True)

        def announce(finding: StoredFinding) -> None:
            reproducer = store.reproducer(finding)
            if as_json:
                common.emit({**finding.as_json(), "repro": str(reproducer)})
            else:
                print(campaigns.finding_text(finding, reproducer), flush=True)

        with _progress(seconds, count, as_json) as on_progress:
            campaign = Campaign(plan, store, known, announce, on_progress)
            tally = campaign.run(jobs or _cores(), seconds, count)

    tally.cpu_seconds += time.process_time() + proving.children_user + proving.children_system
    if as_json:
        common.emit(campaigns.summary_json(plan, tally, left_out))
    else:
        click.echo(campaigns.summary_text(tally))
    if any(fail_on or finding.kind != Kind.DEOPT for finding in tally.new):
        return Status.DIVERGED
    if tally.interrupted:
        return Status.INTERRUPTED
    if sum(map(bool, tally.engines.values())) < 2:
        raise HarnessError("nothing was compared: fewer than two engines ran any program")
    return Status.OK


@contextmanager
def _progress(
    seconds: float | None, count: int | None, as_json: bool
) -> Iterator[Callable[[Tally], None]]:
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

    def update(tally: Tally) -> None:
        nonlocal logged
        now, text = time.monotonic(), campaigns.progress_text(tally)
        shares = seconds and (now - started) / seconds, count and tally.programs / count
        bar.update(task, description=text, completed=min(max(each or 0 for each in shares), 0.999))
        if bar.disable and now > logged + _LOG_SECONDS:
            click.echo(f"{now - started:.0f} s: {text}", err=True)
            logged = now

    if bar.disable:
        yield update
    else:
        with bar:
            yield update


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
