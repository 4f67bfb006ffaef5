"""Runs on a Dask worker: proves the node's own target, and passes tasks on to its own pool."""

import pickle
import threading
from dataclasses import dataclass, replace
from importlib.metadata import version

from distributed import get_worker

from fuzzvm.campaign.plan import Plan
from fuzzvm.campaign.pool import LocalPool
from fuzzvm.campaign.tasks import TaskResult
from fuzzvm.errors import HarnessError, InputError
from fuzzvm.targets import prove, resolve
from fuzzvm.targets.engines import is_virtual

_IDLE_SECONDS = 20.0  # until the pool closes, since a killed coordinator cannot say so


@dataclass(frozen=True)
class Setup:
    """What a node needs to take part in a campaign."""

    plan: Plan
    target: str
    """What to resolve on each node."""
    version: str
    """The coordinator's version of fuzzvm."""


@dataclass(frozen=True)
class Refusal:
    """Why the node at this address cannot take part."""

    address: str
    reason: str


class _Node:
    """This worker's part in one campaign."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pool: LocalPool | None = None
        self._busy = 0
        self._timer: threading.Timer | None = None

    def perform(self, setup: bytes, work: bytes) -> TaskResult | Refusal:
        worker = get_worker()
        with self._lock:
            try:
                pool = self._pool or LocalPool(_own_plan(setup), worker.state.nthreads)
            except (HarnessError, InputError) as error:
                return Refusal(worker.address, str(error))
            self._pool = pool
            self._busy += 1
            if self._timer:
                self._timer.cancel()
        try:
            return pool.submit(*pickle.loads(work)).result()
        finally:
            with self._lock:
                self._busy -= 1
                if not self._busy:
                    self._timer = threading.Timer(_IDLE_SECONDS, self.close, [True])
                    self._timer.daemon = True
                    self._timer.start()

    def close(self, only_if_idle: bool = False) -> float:
        with self._lock:
            if self._pool is None or (only_if_idle and self._busy):
                return 0.0
            pool, self._pool = self._pool, None
            return pool.close()


_nodes: dict[str, _Node] = {}


def perform(campaign: str, setup: bytes, work: bytes) -> TaskResult | Refusal:
    """The arguments come pickled, as Dask would look for its own keys and tasks inside them."""
    return _nodes.setdefault(campaign, _Node()).perform(setup, work)


def release(campaign: str) -> float:
    return _nodes.pop(campaign, _Node()).close()


def _own_plan(pickled: bytes) -> Plan:
    setup: Setup = pickle.loads(pickled)
    plan, wanted = setup.plan, setup.plan.abilities.target
    if (ours := version("fuzzvm")) != setup.version:
        raise InputError(f"it has fuzzvm {ours}, not {setup.version}")
    target = resolve(setup.target, dict(wanted.env))
    if replace(target, path=wanted.path) != wanted:
        raise InputError(f"its target is {target.banner}, not {wanted.banner}")
    abilities = prove(target, plan.engines)
    for name in plan.abilities.engines:
        needed = name in plan.engines or not is_virtual(name)  # blame may take any native one
        if needed and name not in abilities.engines:
            raise InputError(f"it cannot run {name}: {abilities.missing.get(name, 'unproved')}")
    return replace(plan, abilities=abilities)
