"""Hands out batches and suspects to the lanes, and alone writes to the store."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, field

from fuzzvm.campaign.lanes import Done, Lanes, Task
from fuzzvm.campaign.search import Batch, Plan
from fuzzvm.campaign.store import Store, StoredFinding
from fuzzvm.errors import HarnessError
from fuzzvm.triage import Finding, Rejection, Suspect

BATCH_SIZE = 50

_ATTEMPTS = 3  # suspects of one signature that are tried before only every `_RETRY`th is
_RETRY = 20
_SAVE_SECONDS = 2.0
_GRACE_SECONDS = 10.0  # for confirming the suspects that are left when time is up
_LANE_DEATHS = 5


@dataclass
class Tally:
    """The running totals of one run."""

    programs: int = 0
    engines: Counter[str] = field(default_factory=Counter)
    cpu_seconds: float = 0.0
    confirming_cpu_seconds: float = 0.0
    signatures: set[str] = field(default_factory=set)
    """Of the findings that this run has hit."""
    new: list[StoredFinding] = field(default_factory=list)
    """Neither in the corpus nor in the folder before."""
    unconfirmed: Counter[str] = field(default_factory=Counter)
    """Suspects that did not become findings, by blame."""
    interrupted: bool = False


class Campaign:
    def __init__(
        self,
        plan: Plan,
        store: Store,
        known: Collection[str],
        on_finding: Callable[[StoredFinding], None],
        on_progress: Callable[[Tally], None],
    ) -> None:
        """`known` holds the corpus's signatures."""
        self.tally = Tally(engines=Counter(dict.fromkeys(plan.engines, 0)))
        self._plan = plan
        self._store = store
        self._known = known
        self._on_finding = on_finding
        self._on_progress = on_progress
        self._next = store.searched(plan.seed)
        self._queue: deque[Task] = deque()
        self._running: dict[Future[Done], Task] = {}
        self._waiting: dict[str, list[Suspect]] = {}  # behind the one that is being confirmed
        self._rejections: Counter[str] = Counter()
        self._aliases: dict[str, str] = {}  # signatures that changed in confirmation
        store.mark_known(known)

    def run(self, jobs: int, seconds: float | None, count: int | None) -> Tally:
        deadline = time.monotonic() + (seconds or math.inf)
        end = math.inf if count is None else self._next + count
        try:
            for _ in range(_LANE_DEATHS):
                lanes = Lanes(self._plan, jobs)
                try:
                    self._drive(lanes, jobs, deadline, end)
                    break
                except BrokenExecutor:
                    pass
                finally:
                    lanes.close()
                    self._queue.extend(self._running.values())
                    self._running.clear()
            else:
                raise HarnessError("the campaign's processes keep dying")
        except KeyboardInterrupt:
            self.tally.interrupted = True
        finally:
            self._save()
        for task in self._queue:
            if isinstance(task, Suspect):
                self.tally.unconfirmed[task.blame] += 1 + len(self._waiting.get(task.signature, ()))
        return self.tally

    def _drive(self, lanes: Lanes, jobs: int, deadline: float, end: float) -> None:
        saved = time.monotonic()
        while time.monotonic() < deadline + _GRACE_SECONDS:
            while len(self._running) < jobs + 1:  # one spare, so that no lane waits for us
                if not self._queue and self._next < end and time.monotonic() < deadline:
                    start, self._next = self._next, int(min(self._next + BATCH_SIZE, end))
                    self._queue.append(range(start, self._next))
                if not self._queue:
                    break
                self._running[lanes.submit(self._queue[0])] = self._queue[0]
                self._queue.popleft()
            if not self._running:
                return
            for future in wait(self._running, 0.25, FIRST_COMPLETED).done:
                self._take(future.result())
                del self._running[future]
            self._on_progress(self.tally)
            if time.monotonic() > saved + _SAVE_SECONDS:
                self._save()
                saved = time.monotonic()

    def _save(self) -> None:
        """A later run starts at the first program that is not wholly dealt with."""
        waiting = [suspect for suspects in self._waiting.values() for suspect in suspects]
        tasks = [*self._queue, *self._running.values(), *waiting]
        unfinished = [task.start if isinstance(task, range) else task.index for task in tasks]
        self._store.save(self._plan.seed, min(unfinished, default=self._next))

    def _take(self, done: Done) -> None:
        result = done.result
        self.tally.cpu_seconds += done.cpu_seconds
        if isinstance(result, Batch):
            self.tally.programs += len(result.indices)
            self.tally.engines.update(result.engines)
            for suspect in result.suspects:
                self._consider(suspect)
            return
        self.tally.confirming_cpu_seconds += done.cpu_seconds
        if isinstance(result, Rejection):
            self._reject(result.suspect)
        else:
            self._record(result)
        for suspect in self._waiting.pop(result.suspect.signature):
            self._consider(suspect)

    def _consider(self, suspect: Suspect) -> None:
        signature = self._aliases.get(suspect.signature, suspect.signature)
        rejections = self._rejections[signature]
        if signature in self._store.findings:
            self._store.count_hits(signature, 1)
            self.tally.signatures.add(signature)
        elif signature in self._waiting:
            self._waiting[signature].append(suspect)
        elif rejections >= _ATTEMPTS and rejections % _RETRY:
            self._reject(suspect)
        else:
            self._waiting[signature] = []
            self._queue.append(suspect)

    def _reject(self, suspect: Suspect) -> None:
        self._rejections[suspect.signature] += 1
        self.tally.unconfirmed[suspect.blame] += 1

    def _record(self, finding: Finding) -> None:
        signature = self._aliases[finding.suspect.signature] = finding.signature
        self.tally.signatures.add(signature)
        if signature in self._store.findings:
            self._store.count_hits(signature, 1)
            return
        stored = self._store.add(finding, self._plan.abilities.target, signature in self._known)
        if not stored.known:
            self.tally.new.append(stored)
        self._on_finding(stored)
