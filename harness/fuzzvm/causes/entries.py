"""Tries a corpus entry's own program on one build. Each answer is remembered for that build."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from fuzzvm.causes.minimizer import cause_of_script
from fuzzvm.causes.records import Cause
from fuzzvm.compare import Blame, Care, Comparison, Kind, Side
from fuzzvm.compare.checker import Checker
from fuzzvm.compare.stock import StockRun
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.header import Header, attach
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Runner, Target, engines
from fuzzvm.targets.engines import COLD, JIT, NATIVE, UNCACHED, WARM, is_virtual
from fuzzvm.targets.memory import BuildMemory

WITNESSES = {
    Blame.RUNTIME: (UNCACHED, COLD),
    Blame.SPECIALIZER: (COLD, WARM),
    Blame.JIT: (WARM, JIT),
}
"""The two engines that differ on a bug with this blame."""

# An entry was checked for noise when it was added, so one repeat of the reference is enough.
_BRIEF = Care(repeats=1, more_seconds=0, varies=False, repeats_tested=False)
_CRASH_LAYOUTS = 8


def fails_on(runner: Runner, entry: Input) -> bool:
    """Return whether the entry's program shows its bug on the runner's target."""
    topic = f"whether this fails: {_identity(entry)}"
    try:
        return BuildMemory(runner.target).recall(topic, bool, lambda: _fails(runner, entry))
    except InputError:  # it does not compile there, or a run was cut short
        return False


def cause_on(target: Target, entry: Input) -> Cause | None:
    """Return what the experiments find in the entry on this target, if it can be reduced there."""
    topic = f"the cause of {_identity(entry)}"
    try:
        return BuildMemory(target).recall(
            topic, Cause, lambda: cause_of_script(entry, choices_for(target, entry))
        )
    except InputError:
        return None


def choices_for(target: Target, entry: Input) -> Choices:
    """Return the settings under which the entry is tried on this target."""
    is_ours = entry.header.blame == Blame.VM
    return Choices(str(target.path), None if is_ours else NATIVE, target.env, None, target.options)


def _identity(entry: Input) -> str:
    """Return what an entry's results depend on: its program and its header's settings."""
    found = entry.header
    settings = Header(
        blame=found.blame,
        kind=found.kind,
        timeout=found.timeout,
        env=found.env,
        options=found.options,
        stress=found.stress,
    )
    return attach(settings, entry.text)


def _fails(given: Runner, entry: Input) -> bool:
    found = entry.header
    if found.kind == Kind.DEOPT:
        return StockRun(given, entry.text).fails()
    with _runner_for(given, entry) as runner:
        limits = replace(Choices().limits_for(found), confined=True)
        for reference, tested in _pairs(runner, entry):
            comparison = Comparison(Side(runner, reference), Side(runner, tested), limits)
            answer = comparison.ask(entry.script, _BRIEF)
            if answer.expected.met_limit:
                raise InputError(f"{entry.name} meets the {answer.expected.ending}")
            if answer.difference:
                return True
            if found.kind == Kind.CRASH and comparison.find_crash(entry.script, _CRASH_LAYOUTS):
                return answer.expected.ending is answer.actual.ending and not answer.expected.status
    return False


def _pairs(runner: Runner, entry: Input) -> list[tuple[str, str]]:
    blame, available = entry.header.blame, runner.abilities.engines
    pairs = [pair for each, pair in reversed(WITNESSES.items()) if blame in (each, None)]
    if blame == Blame.VM:
        pairs = [(COLD, name) for name in available if is_virtual(name)]
    return [pair for pair in pairs if all(name in available for name in pair)]


@contextmanager
def _runner_for(runner: Runner, entry: Input) -> Iterator[Runner]:
    """Yield the given runner if it has the settings and engines that the header asks for."""
    found, available = entry.header, runner.abilities.engines
    has_settings = found.options or found.stress or found.env.keys() - {"PYTHON_JIT"}
    if found.blame != Blame.VM and available.get(JIT) == engines.jit() and not has_settings:
        yield runner
        return
    with Checker(choices_for(runner.target, entry)) as checker:
        yield checker.runner_for(entry)
