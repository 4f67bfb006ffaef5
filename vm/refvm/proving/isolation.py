"""Runs jobs in forks, since a build that is being tried may crash or hang on any of them."""

import gc
import marshal
import os
import signal
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any

Job = Callable[[], Iterable[Any]]
"""It yields what `marshal` can write."""

_SECONDS = 10  # of CPU time for one job, which takes a fiftieth of that on an optimized build
_MOST_FORKS = 4  # at once
_MOST_HANGS = 2  # in each of those, after which its other jobs are given up
CRASHES, HANGS = "the interpreter crashes", "the interpreter hangs"


@dataclass
class Result:
    items: list[Any] = field(default_factory=list)
    """What the job yielded, up to any failure."""
    failure: str = ""


def isolated(jobs: Sequence[Job]) -> list[Result]:
    """Return each job's result. Jobs share forks, and a failure starts a new one for the rest."""
    results = [Result() for _ in jobs]
    count = min(os.process_cpu_count() or 1, _MOST_FORKS)
    numbered = [*zip(jobs, results, strict=True)]
    queues = [numbered[at::count] for at in range(count)]
    hangs = [0] * count
    while any(queues):
        forks = [(at, *_start([job for job, _ in each])) for at, each in enumerate(queues) if each]
        for at, process, log in forks:
            hangs[at] += _collect(process, log, queues[at]) == HANGS
            while hangs[at] >= _MOST_HANGS and queues[at]:
                queues[at].pop()[1].failure = HANGS
    return results


def _start(jobs: Sequence[Job]) -> tuple[int, IO[bytes]]:
    log = TemporaryFile(buffering=0)  # noqa: SIM115
    if not (process := os.fork()):
        try:
            gc.freeze()  # or else a collection would copy most of the parent's memory
            in_one_chunk(partial(_work, jobs, log))
        finally:
            os._exit(0)
    return process, log


def _work(jobs: Sequence[Job], log: IO[bytes]) -> None:
    """Write `(item,)` for each item, and after each job a string that says how it failed."""
    for job in jobs:
        signal.setitimer(signal.ITIMER_PROF, _SECONDS)
        try:
            for item in job():
                log.write(marshal.dumps((item,)))
        except BaseException as error:
            log.write(marshal.dumps(str(error) or type(error).__name__))
            return
        log.write(marshal.dumps(""))


def _collect(process: int, log: IO[bytes], queue: list[tuple[Job, Result]]) -> str:
    """Take the jobs that a fork has begun off its queue. Return why it stopped short, if so."""
    status = os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
    log.seek(0)
    with log, open(log.fileno(), "rb", closefd=False) as records:
        while queue:
            try:
                record = marshal.load(records)
            except (EOFError, ValueError):
                record = HANGS if status == -signal.SIGPROF else CRASHES
            if isinstance(record, tuple):
                queue[0][1].items += record
                continue
            queue.pop(0)[1].failure = record
            if record:
                return str(record)
    return ""


def in_one_chunk(action: Callable[[], Any]) -> Any:
    """Call `action` from a huge frame, since calls miss where the data stack starts a new chunk."""
    return action()


in_one_chunk.__code__ = in_one_chunk.__code__.replace(co_stacksize=140_000)
