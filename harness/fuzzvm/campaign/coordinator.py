"""Hands out batches and suspects to the lanes, and alone writes to the store."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, field

from fuzzvm.campaign.backlog import Backlog
from fuzzvm.campaign.lanes import Done, Lanes, Task
from fuzzvm.campaign.search import Batch, Plan
from fuzzvm.campaign.store import VARIANTS, Store, StoredFinding
from fuzzvm.deopts import Totals
from fuzzvm.errors import HarnessError
from fuzzvm.triage import Finding, Rejection, Suspect

BATCH_SIZE = 50

_VARIANT_SHARE = 0.25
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
    waiting: int = 0
    """Suspects for which no time was left."""
    deopts: Totals = field(default_factory=Totals)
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
        self._first = self._next = store.searched(plan.seed)
        self._queue: deque[Task] = deque(range(n, n + 1) for n in store.waiting(plan.seed))
        """What an earlier run, or a lane that died, has left undone."""
        self._running: dict[Future[Done], Task] = {}
        self._backlog = Backlog(recheck=plan.minimize)
        for finding in store.findings.values():
            for sort in (finding.signature, *finding.aliases):
                self._backlog.learn(sort, finding.signature)
        self.tally.unconfirmed = self._backlog.unconfirmed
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
        self.tally.waiting = len(list(self._backlog.unfinished()))
        return self.tally

    def _drive(self, lanes: Lanes, jobs: int, deadline: float, end: float) -> None:
        saved = time.monotonic()
        while time.monotonic() < deadline + _GRACE_SECONDS:
            while len(self._running) < jobs + 1:  # one spare, so that no lane waits for us
                searching = self._next < end and time.monotonic() < deadline
                if not self._queue and (task := self._next_task(jobs, searching, end)):
                    self._queue.append(task)
                if not self._queue:
                    break
                self._running[lanes.submit(self._queue[0], self._settled())] = self._queue[0]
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

    def _next_task(self, jobs: int, searching: bool, end: float) -> Task | None:
        # CPU time is known only afterwards, so half of the lanes at most are taken on trust.
        confirming = sum(isinstance(task, Suspect) for task in self._running.values())
        free = not searching or 2 * confirming < jobs
        if free and (suspect := self._backlog.take(self._share(), searching=searching)):
            return suspect
        if not searching:
            return None
        start, self._next = self._next, int(min(self._next + BATCH_SIZE, end))
        return range(start, self._next)

    def _settled(self) -> frozenset[str]:
        """The causes that need no reproducer now. Variants are for when there is time to spare."""
        spare = not self._backlog.is_behind and self._share() <= _VARIANT_SHARE
        findings = self._store.findings.items()
        return frozenset(name for name, each in findings if not spare or each.variants >= VARIANTS)

    def _share(self) -> float:
        return self.tally.confirming_cpu_seconds / (self.tally.cpu_seconds or 1)

    def _save(self) -> None:
        """A later run starts at the first batch that is not done, and with the waiting suspects."""
        starts = [t.start for t in (*self._queue, *self._running.values()) if isinstance(t, range)]
        searched = min((start for start in starts if start >= self._first), default=self._next)
        waiting = {*starts, *(suspect.index for suspect in self._backlog.unfinished())}
        self._store.save(self._plan.seed, searched, sorted(n for n in waiting if n < searched))

    def _take(self, done: Done) -> None:
        result, tally = done.result, self.tally
        tally.cpu_seconds += done.cpu_seconds
        if isinstance(result, Batch):
            if result.indices.start >= self._first:  # else an earlier run has counted it
                tally.programs += len(result.indices)
                tally.engines.update(result.engines)
                tally.deopts += result.deopt_totals
            for suspect in result.suspects:
                self._backlog.add(suspect)
        else:
            tally.confirming_cpu_seconds += done.cpu_seconds
            signature = None
            if not isinstance(result, Rejection):
                signature = (
                    self._record(result) if isinstance(result, Finding) else result.signature
                )
                self._store.add_alias(signature, result.suspect.signature)
            self._backlog.settle(result.suspect, signature)
        while self._backlog.hits:
            signature, hits = self._backlog.hits.popitem()
            self._store.count_hits(signature, hits)
            tally.signatures.add(signature)

    def _record(self, finding: Finding) -> str:
        signature = finding.cause.signature
        if signature in self._store.findings:
            self._store.add_variant(finding)
            return signature
        stored = self._store.add(finding, self._plan.abilities.target, signature in self._known)
        self._backlog.hits[signature] -= 1  # it is stored with this hit, and will be settled too
        if not stored.known:
            self.tally.new.append(stored)
        self._on_finding(stored)
        return signature
