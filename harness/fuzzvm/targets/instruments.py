"""Proves that each experiment and each raw read does on a build what we take it to do.

These rest on internals that change between releases and with the flags of `configure`. Each proof
runs a program whose right answer is known. Where one fails, whatever would have rested on it is
unknown.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any

from fuzzvm.targets.memory import BuildMemory
from fuzzvm.targets.proofs import STOCK_WARMUP
from fuzzvm.targets.runner import Runner
from fuzzvm.worker.protocol import Experiment, Limits, Outcome, Program, Sampling
from fuzzvm.worker.protocol.profiles import Profile

WITHOUT_OPTIMIZER = (("PYTHON_UOPS_OPTIMIZE", "0"),)
FREEZING_LOOPS: Experiment = "freeze", (("JUMP_BACKWARD",),)

_LIMITS = Limits(seconds=60)
_RARE_ROUNDS = 5
_LOOP = f"""\
def loop(rounds, rare):
    for step in range(rounds):
        if step in rare:
            observe(step)
loop({STOCK_WARMUP}, range({STOCK_WARMUP - 2 * _RARE_ROUNDS}, {STOCK_WARMUP}, 2))
"""
_RARE_LINE = 4
_CALLS = f"""\
def entered(number):
    return number + number * number
sum(map(entered, range({2 * STOCK_WARMUP})))
"""
_MISSES = f"""\
def add(value):
    return value + value, value < value
for value in [1] * 100 + [1.0] * {_RARE_ROUNDS}:
    add(value)
"""
_SPECIALIZES = """\
import dis
def add(value):
    return value + value
sum(map(add, range(1000)))
observe("BINARY_OP" not in [each.opname for each in dis.get_instructions(add, adaptive=True)])
"""
_LINE = "import sys\ndef line():\n    return sys._getframe().f_lineno\nobserve(line())\n"
_FREES = """\
import weakref
class Thing: pass
def make():
    thing = Thing()
    return weakref.ref(thing)
observe(make()() is None)
"""


class Instrument(Enum):
    """Each value says what is wrong with a build on which the proof fails."""

    EXECUTORS = "the layout of this build's executors is not known"
    COUNTERS = "this build's counters do not count misses as we read them"
    COOLDOWN = "this build starts the counter of a specialized site at an unknown value"
    RUN_COUNTS = "this build's counters cannot be made to count an instruction's runs"
    FROZEN_SITES = "a site cannot be kept generic on this build"
    FROZEN_LOOPS = "a loop cannot be kept from being traced on this build"
    ENTRY_TRACES = "this build starts no trace at a function's entry"
    THRESHOLDS = "this build's JIT has no thresholds that can be set"
    OPTIMIZER_SWITCH = "PYTHON_UOPS_OPTIMIZE=0 does not switch this build's optimizer off"
    ONE_LINE = "code cannot be put on one line on this build"
    IMMORTALITY = "objects cannot be kept alive on this build"


def thresholds(loop: int, entry: int) -> tuple[tuple[str, str], ...]:
    """Return the switches under which loops and functions are traced after about so many rounds."""
    rounds = {"JUMP_BACKWARD": loop, "RESUME": entry}
    return tuple((f"PYTHON_JIT_{name}_INITIAL_VALUE", str(each)) for name, each in rounds.items())


def why_unproved(runner: Runner, instrument: Instrument, engine: str) -> str | None:
    """Return None if the instrument works on this engine, and else the reason.

    The answer is remembered for the build, unless the proof was cut short by a limit.
    """
    if engine not in runner.abilities.engines:
        return runner.abilities.missing.get(engine, f"{engine} is left out")
    if (instrument, engine) not in runner.proved:
        runs = _ProofRuns(runner, engine)
        runner.proved[instrument, engine] = BuildMemory(runner.build_of(engine)).recall(
            f"proof of {instrument.name} on {runner.abilities.engines[engine]}",
            bool,
            lambda: _PROOFS[instrument](runs),
            keep=lambda _: not runs.met_limit,
        )
    return None if runner.proved[instrument, engine] else instrument.value


class _ProofRuns:
    def __init__(self, runner: Runner, engine: str) -> None:
        self._runner, self._engine = runner, engine
        self.met_limit = False

    def run(self, source: str, *experiments: Experiment, **options: Any) -> Outcome:
        options["experiments"] = experiments
        outcome = self._runner.run(self._engine, Program(source, 0), _LIMITS, **options)
        self.met_limit |= outcome.met_limit
        return outcome

    def changes(self, source: str, experiment: Experiment, before: str, after: str) -> bool:
        """Return whether the experiment turns the program's one observation into the other."""
        plain, altered = self.run(source), self.run(source, experiment)
        return (plain.observations, altered.observations) == ((before,), (after,))

    def traces(self, source: str, *experiments: Experiment, **options: Any) -> Sequence[Any] | None:
        """Return the micro-ops of each executor, or None if the program did not get to its end."""
        # Our own experiment goes first, as it compiles the program anew.
        hot_lines = tuple(range(source.count("\n") + 1))
        outcome = self.run(f"{source}observe(0)", ("traces", hot_lines), *experiments, **options)
        has_ended = outcome.observations[-1:] == ("0",) and not outcome.exception
        return [note[1] for note in outcome.notes] if has_ended else None


def _reads_executors(runs: _ProofRuns) -> bool:
    """The exit of the rare branch, and no other, must be read as taken that often."""
    notes = runs.run(_LOOP, ("executors", ())).notes
    exits = [each for note in notes if note[0] == "executor" for each in note[-1]]
    return [line for line, taken, *_ in exits if taken == _RARE_ROUNDS] == [_RARE_LINE]


def _probe_counters(runs: _ProofRuns) -> Sequence[Any]:
    return runs.run("", ("counters", _RARE_ROUNDS)).notes


def _reads_counters(runs: _ProofRuns) -> bool:
    """One site will do, as a patch may have broken the other, which is for a signal to say."""
    profile = runs.run(_MISSES, sampling=Sampling.DENSE).profile
    codes = Profile.read(profile).codes if profile else ()
    ledgers = [each for code in codes if code.name == "add" for each in code.ledgers.values()]
    return any(misses == _RARE_ROUNDS for _, misses, *_ in ledgers)


def _switches_the_optimizer_off(runs: _ProofRuns) -> bool:
    optimized, plain = runs.traces(_LOOP), runs.traces(_LOOP, switches=WITHOUT_OPTIMIZER)
    return bool(optimized and plain) and optimized != plain


def _moves_thresholds(runs: _ProofRuns) -> bool:
    """A few hundred rounds must do for a loop and for a function, and then they must not."""
    sources = "for _ in range(200):\n    pass\n", _CALLS.replace(str(2 * STOCK_WARMUP), "200")
    low, high = (
        [bool(runs.traces(each, switches=thresholds(rounds, rounds))) for each in sources]
        for rounds in (50, 1000)
    )
    return (low, high) == ([True, True], [False, False])


_PROOFS: dict[Instrument, Callable[[_ProofRuns], bool]] = {
    Instrument.EXECUTORS: _reads_executors,
    Instrument.COUNTERS: _reads_counters,
    Instrument.COOLDOWN: lambda runs: ("unmissed", True) in _probe_counters(runs),
    Instrument.RUN_COUNTS: lambda runs: ("runs", _RARE_ROUNDS) in _probe_counters(runs),
    Instrument.FROZEN_SITES: lambda runs: runs.changes(
        _SPECIALIZES, ("freeze", (("BINARY_OP",),)), "True", "False"
    ),
    Instrument.FROZEN_LOOPS: lambda runs: (
        bool(runs.traces(_LOOP)) and runs.traces(_LOOP, FREEZING_LOOPS) == []
    ),
    Instrument.ENTRY_TRACES: lambda runs: bool(runs.traces(_CALLS)),
    Instrument.THRESHOLDS: _moves_thresholds,
    Instrument.OPTIMIZER_SWITCH: _switches_the_optimizer_off,
    Instrument.ONE_LINE: lambda runs: runs.changes(_LINE, ("one_line",), "3", "2"),
    Instrument.IMMORTALITY: lambda runs: runs.changes(_FREES, ("immortal",), "True", "False"),
}
