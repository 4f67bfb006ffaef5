"""Finds out which engines a target can run, by proving that each does what its name says."""

import re
import subprocess
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass

from fuzzvm.errors import HarnessError, InputError
from fuzzvm.targets import engines
from fuzzvm.targets.connection import Connection, WorkerDied
from fuzzvm.targets.engines import COLD, EAGER_JIT, JIT, NATIVE, WARM, Engine
from fuzzvm.targets.interpreter import Target
from fuzzvm.worker.protocol import Ending, Job, Limits, Outcome, Program

STOCK_WARMUP = 20_000
"""Rounds that make a loop hot on any stock build."""
SEARCH_WARMUP = 64
"""Rounds that do so for the specializer, and for the JIT with lowered thresholds."""
SHORT_WARMUP = 24
"""Rounds that do so once, but leave no time to specialize again or to grow side traces."""
_SHORT_RUNS = 7

# The loop goes through `exec` because code made while a program runs must obey the engine too.
_HOT_LOOP = """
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
_CRASH = Program("import os; os.abort()", 0)
_SUM = Program("observe(sum([n * n for n in range(4)]))", 0)
_LIMITS = Limits(seconds=60)


def warmup_for(index: int) -> int:
    """For program `index` of a search. Few bugs need the longer loops, which are costly."""
    return SHORT_WARMUP if index % (_SHORT_RUNS + 1) else SEARCH_WARMUP


@dataclass(frozen=True)
class Abilities:
    """What a target has been proved to run."""

    target: Target
    engines: Mapping[str, Engine]
    """With the variants that only the harness uses."""
    missing: Mapping[str, str]
    """Why each of the others is left out."""

    @property
    def names(self) -> tuple[str, ...]:
        """The engines that a user can choose, lowest tier first."""
        return tuple(name for name in self.engines if name in NATIVE or engines.is_virtual(name))

    def choose(self, wanted: Iterable[str] | None) -> tuple[str, ...]:
        """The wanted engines that can run here, in order. `left_out` has the rest."""
        if wanted is None:
            return self.names
        wanted = set(wanted)
        known = [*self.names, *self.missing]
        if unknown := wanted.difference(known):
            raise InputError(f"there is no engine {min(unknown)!r}; choose from {', '.join(known)}")
        return tuple(name for name in self.names if name in wanted)

    def left_out(self, wanted: Iterable[str] | None) -> dict[str, str]:
        names = set(self.missing if wanted is None else wanted)
        return {name: reason for name, reason in self.missing.items() if name in names}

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
    """Try every native engine, since blame may need them, and the VM's unless none is wanted."""
    proved: dict[str, Engine] = {}
    missing: dict[str, str] = {}

    def attempt(ways: list[Engine], flaw: Callable[[Engine], str | None]) -> None:
        for way in ways:
            reason = flaw(way)
            if reason is None:
                proved[way.name] = way
                return
        missing[ways[0].name] = reason or ""

    def expect(specializes: bool, compiles: bool, warmup: int) -> Callable[[Engine], str | None]:
        return lambda engine: _native_flaw(target, engine, specializes, compiles, warmup)

    attempt(engines.cold_ways(target), expect(False, False, STOCK_WARMUP))
    attempt([engines.warm()], expect(True, False, STOCK_WARMUP))
    if WARM in proved and target.series >= (3, 13):
        attempt([engines.jit()], expect(True, True, STOCK_WARMUP))
    else:
        missing[JIT] = "this build has no JIT"
    if JIT in proved:
        attempt(engines.eager_jit_ways(target), expect(True, True, SHORT_WARMUP))
        missing.pop(EAGER_JIT, None)
    if COLD in proved:
        proved.update({each.name: each for each in engines.type_cache_pair(proved[COLD])})

    if wanted is None or not set(wanted) <= set(NATIVE):
        for tier, refusal in _ask_vm(target).items():
            engine = engines.virtual(tier)
            if refusal:
                missing[engine.name] = refusal
            else:
                attempt([engine], lambda engine: _vm_flaw(target, engine))
    return Abilities(target, proved, missing)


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
        outcome = _trial(target, engine, Program(_HOT_LOOP, warmup))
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
        return "this build has no JIT" if compiles else "the JIT cannot be switched off"
    if specialized != specializes:
        return "this build does not specialize" if specializes else "it specializes all the same"
    return None


def _ask_vm(target: Target) -> dict[str, str]:
    """The VM's tiers, each with its reason for refusing this target, or with an empty string."""
    host = engines.warm()
    answer = subprocess.run(
        [target.path, *host.arguments("describe-vm")],
        env=host.environment(target),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if answer.returncode:
        cause = answer.stderr.strip().rpartition("\n")[2] or f"exit status {answer.returncode}"
        return {"plain": f"the VM does not load ({cause})"}
    return dict(re.findall(r"^tier\t(.*)\t(.*)$", answer.stdout, re.MULTILINE))


def _vm_flaw(target: Target, engine: Engine) -> str | None:
    try:
        outcome = _trial(target, engine, _SUM)
    except HarnessError as error:
        return f"the VM fails on this build ({error})"
    if outcome.observations != ("14",) or not outcome.instructions:
        return f"the VM fails on this build ({outcome.exception or outcome.ending})"
    return None
