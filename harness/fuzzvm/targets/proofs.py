"""Finds out which engines a target can run, by proving that each does what its name says."""

import platform
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from fuzzvm.errors import HarnessError, InputError
from fuzzvm.targets import cache, engines
from fuzzvm.targets.connection import Connection, WorkerDied
from fuzzvm.targets.engines import COLD, EAGER_JIT, JIT, NATIVE, UNCACHED, VARIANT_OF, WARM, Engine
from fuzzvm.targets.interpreter import Target
from fuzzvm.targets.memory import BuildMemory
from fuzzvm.targets.vm import VmProof, prove_vm
from fuzzvm.worker.protocol import Ending, Job, Limits, Outcome, Program

STOCK_WARMUP = 20_000
"""Rounds that make a loop hot on any stock build."""
STEADY_WARMUP = 480
"""Rounds that show an exit to be stuck on 3.13, and later with lowered thresholds."""
SIDE_EXIT_WARMUP = 100
"""Rounds that give a side trace on 3.13, and later with lowered thresholds."""
SEARCH_WARMUP = 64
"""Rounds that do so for the specializer, and for the JIT with lowered thresholds."""
SHORT_WARMUP = 24
"""Rounds that do so once, but leave no time to specialize again or to grow side traces."""

# The loop goes through `exec` because code made while a program runs must obey the engine too.
HOT_LOOP = """
import _opcode, dis
exec('''
def loop(number):
    total = 0
    for step in range(WARMUP):
        total = total + step + abs(number.real)
''')

def has_executor(offset):
    try:
        return _opcode.get_executor(loop.__code__, offset) is not None
    except (AttributeError, RuntimeError, ValueError):
        return False

loop(1)
compiled = any(map(has_executor, range(0, len(loop.__code__.co_code), 2)))
names = [each.opname for each in dis.get_instructions(loop, adaptive=True)]
observe(any(name.startswith(("BINARY_OP_", "LOAD_GLOBAL_")) for name in names))
observe(compiled)
"""
# Changes a class behind the cache's back. `map` makes all its calls within one instruction, and
# the first lookup only gives the class a version.
_STALE_LOOKUP = """
import gc
from functools import partial
from operator import call

class Base:
    value = old = "stale"
class Derived(Base):
    pass

look = partial(getattr, Derived, "value")
change = partial(gc.get_referents(Base.__dict__)[0].update, value="fresh")
observe(list(map(call, [look, look, change, look]))[-1] == "stale")
observe(Derived.value == "fresh")
"""
_CRASH = Program("import os; os.abort()", 0)
_SUM = Program("observe(sum([n * n for n in range(4)]))", 0)
_LIMITS = Limits(seconds=60)


class ProofFailed(HarnessError):
    """An engine crashed or misbehaved in its proof, which is worse than its being missing."""

    def __init__(self, engine: str, problem: str) -> None:
        super().__init__(engine, problem)
        self.engine = engine

    def __str__(self) -> str:
        return str(self.args[1])


@dataclass(frozen=True)
class Abilities:
    """What a target has been proved to run."""

    target: Target
    engines: Mapping[str, Engine]
    """With the variants that only the harness uses."""
    missing: Mapping[str, str]
    """Why each of the others is left out, `eager-jit` and `uncached` included."""
    baseline: Target | None = None
    vm: VmProof | None = None
    """None if none of the VM's engines was wanted."""
    baseline_vm: VmProof | None = None

    @property
    def builds(self) -> str:
        """Tells this target and baseline from any others. Empty for a fetched release alone."""
        baseline = self.baseline and (self.baseline.identity or self.baseline.release)
        return self.target.identity + f" against {baseline}" * bool(baseline)

    @property
    def compares_builds(self) -> bool:
        """Whether the baseline must do as the target does. Another series is another language."""
        target, baseline = self.target, self.baseline
        same_kind = baseline is not None and baseline.free_threaded == target.free_threaded
        return same_kind and baseline is not None and baseline.series == target.series

    @property
    def vm_differences(self) -> dict[str, list[str]]:
        """What the VM proves on the baseline and not on the target, which is the patch's doing.

        Each is a sentence, with the names of the instructions that it is about.
        """
        ours, theirs = self.vm, self.baseline_vm
        if not (self.compares_builds and ours and theirs and ours.opcodes and theirs.opcodes):
            return {}
        return dict(ours.differences_from(theirs))

    @property
    def names(self) -> tuple[str, ...]:
        """The engines that a user can choose, lowest tier first."""
        return tuple(name for name in self.engines if name in NATIVE or engines.is_virtual(name))

    def require_unchanged(self) -> None:
        """Raise `BuildChanged` if the target or the baseline has been built again."""
        for build in filter(None, (self.target, self.baseline)):
            build.require_unchanged()

    def stock_switches(self, engine: str) -> tuple[tuple[str, str], ...]:
        """The variables under which the stock interpreter optimizes no less and no more."""
        if engine == JIT:
            return self.engines[JIT].switches
        return engines.warm().switches if self.target.starts_with_jit else ()

    def choose(self, wanted: Iterable[str] | None) -> tuple[str, ...]:
        """The wanted engines that can run here, in order. `left_out` has the rest."""
        if wanted is None:
            return self.names
        wanted = set(engines.canonical_names(wanted))
        known = [*self.names, *self.left_out(None)]
        if unknown := wanted.difference(known):
            raise InputError(f"there is no engine {min(unknown)!r}; choose from {', '.join(known)}")
        return tuple(name for name in self.names if name in wanted)

    def left_out(self, wanted: Iterable[str] | None) -> dict[str, str]:
        """Why each wanted engine cannot run. Variants are in `missing_variants`."""
        names = set(self.missing if wanted is None else engines.canonical_names(wanted))
        names -= VARIANT_OF.keys()
        return {name: reason for name, reason in self.missing.items() if name in names}

    def missing_variants(self, chosen: Iterable[str]) -> dict[str, str]:
        """What the harness has to do without, though these engines run."""
        bases = set(chosen)
        return {name: why for name, why in self.missing.items() if VARIANT_OF.get(name) in bases}

    def to_compare(self, wanted: Iterable[str] | None) -> tuple[str, ...]:
        """Like `choose`, but there must be something to compare."""
        chosen = self.choose(wanted)
        if len(chosen) < 2:
            reasons = "".join(f"; {name}: {why}" for name, why in self.left_out(wanted).items())
            raise InputError(
                f"a comparison takes two engines, and that leaves {', '.join(chosen) or 'none'} "
                f"on {self.target.release}{reasons}"
            )
        return chosen


def prove(target: Target, wanted: Iterable[str] | None = None) -> Abilities:
    """Try every native engine, since blame may need them, and the VM's unless none is wanted.

    A proof that succeeds is remembered for the build. An engine that is missing is tried again
    by each command, since the machine may have been the cause.
    """
    memory = BuildMemory(target)
    proved: dict[str, Engine] = {}
    missing: dict[str, str] = {}

    def attempt(ways: list[Engine], flaw: Callable[[Engine], str | None]) -> None:
        search = partial(_first_that_works, ways, flaw)
        try:
            found = memory.recall(f"proof of {ways}", _Proof, search, keep=lambda it: not it.flaw)
        except HarnessError as error:
            raise ProofFailed(ways[0].name, str(error)) from None
        if found.flaw:
            missing[ways[0].name] = found.flaw
        else:
            proved[ways[found.way].name] = ways[found.way]

    def expect(specializes: bool, compiles: bool, warmup: int) -> Callable[[Engine], str | None]:
        return lambda engine: _native_flaw(target, engine, specializes, compiles, warmup)

    attempt(engines.cold_ways(target), expect(False, False, STOCK_WARMUP))
    attempt([engines.warm()], expect(True, False, STOCK_WARMUP))
    if WARM in proved and target.series >= (3, 13):
        attempt([engines.jit()], expect(True, True, STOCK_WARMUP))
    else:
        missing[JIT] = _no_jit(target)
    if JIT in proved:
        attempt(engines.eager_jit_ways(target), expect(True, True, SHORT_WARMUP))
    if EAGER_JIT not in proved:
        missing[EAGER_JIT] = missing.get(JIT) or (
            "neither a variable nor a write to a loop's counter lowers the JIT's thresholds, "
            "so a search is about 20 times slower"
        )
    if COLD in proved:
        attempt(engines.uncached_ways(proved[COLD]), lambda way: _uncached_flaw(target, way))
    if UNCACHED in proved:
        proved[engines.INTERRUPTED] = engines.control_for(proved[UNCACHED])
    else:
        why = missing.get(UNCACHED, "it needs cold")
        missing[UNCACHED] = f"a stale type cache cannot be ruled out, as {why}"

    if wanted is not None and set(engines.canonical_names(wanted)) <= set(NATIVE):
        return Abilities(target, proved, missing)
    vm = prove_vm(target)
    for tier, refusal in vm.tiers.items():
        if refusal:
            missing[vm.engine(tier).name] = refusal
        else:
            attempt([vm.engine(tier)], lambda engine: _vm_flaw(target, engine))
    return Abilities(target, proved, missing, vm=vm)


@dataclass(frozen=True)
class _Proof:
    way: int = 0
    """The position of the first way to switch the engine on that works."""
    flaw: str | None = None
    """What is wrong with the last way, if none works."""


def _first_that_works(ways: list[Engine], flaw: Callable[[Engine], str | None]) -> _Proof:
    for position, way in enumerate(ways):
        if (reason := flaw(way)) is None:
            return _Proof(position)
    return _Proof(flaw=reason)


def _trial(target: Target, engine: Engine, program: Program) -> Outcome:
    """Run `program` behind a crash, which must be noticed and must not take it along."""
    with closing(Connection(target, engine)) as connection:
        crash, outcome = connection.run(Job((_CRASH, program), _LIMITS))
    if crash.ending is not Ending.CRASH:
        problem = crash.exception or crash.stderr.decode(errors="replace").strip()
        raise HarnessError(f"a crash on {engine.name} would go unnoticed: {problem}")
    return outcome


def _native_flaw(
    target: Target, engine: Engine, specializes: bool, compiles: bool, warmup: int
) -> str | None:
    try:
        outcome = _trial(target, engine, Program(HOT_LOOP, warmup))
    except WorkerDied as death:
        if not engine.setup:
            raise
        return f"it cannot be set up on this build ({death.cause})"
    if len(outcome.observations) != 2:
        raise HarnessError(
            f"{engine.name} cannot run a plain loop on {target.path}: "
            f"{outcome.exception or outcome.ending}"
        )
    specialized, compiled = (seen == "True" for seen in outcome.observations)
    if compiled != compiles:
        return _no_jit(target) if compiles else "the JIT cannot be switched off"
    if specialized != specializes:
        return "this build does not specialize" if specializes else "it specializes all the same"
    return None


def _no_jit(target: Target) -> str:
    is_fetched = target.path.is_relative_to(cache.folder())
    if is_fetched and target.series >= (3, 13) and platform.machine() != "x86_64":
        return "this build has no JIT: conda-forge builds it only for x86-64"
    return "this build has no JIT"


def _uncached_flaw(target: Target, engine: Engine) -> str | None:
    try:
        outcome = _trial(target, engine, Program(_STALE_LOOKUP, 0))
    except WorkerDied as death:
        return f"it cannot be set up on this build ({death.cause})"
    if outcome.observations[:1] != ("True",):
        return "no stale entry can be planted to prove it"
    return None if outcome.observations[1:] == ("True",) else "nothing empties that cache"


def _vm_flaw(target: Target, engine: Engine) -> str | None:
    try:
        outcome = _trial(target, engine, _SUM)
    except HarnessError as error:
        return f"the VM fails on this build ({error})"
    if outcome.observations != ("14",) or not outcome.instructions:
        cause = outcome.abstention or outcome.exception or outcome.ending
        return f"the VM fails on this build ({cause})"
    return None
