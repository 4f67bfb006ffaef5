"""Finds the signals of CPython's JIT in a program whose traces `vm-jit` manages to keep."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fuzzvm.deopts.executors import traces_of
from fuzzvm.deopts.jit_signals import JitSignal, Spot
from fuzzvm.deopts.kinds import SignalKind
from fuzzvm.deopts.left_out import why_loops_are_unread
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT, VM_JIT, WARM, of_baseline
from fuzzvm.worker.protocol import Ending, Limits, Outcome, Program, Script

SLOWDOWN = 3
"""`jit` is called slow if it takes this many times as long as `warm`."""
_LEAST_WORK = 20_000_000
"""`jit` must take this many instructions or nanoseconds, or else compiling may be most of it."""
LEAST_ORPHANS = 8
LEAST_REBUILT = 10
"""A loop churns if it gets this many executors, plus two for each trace that `vm-jit` loses.

CPython builds up to seven by design, before it stops watching globals that keep changing.
"""
_LOSSES = 3  # of traces in a function, up to which it has settled
_TIMINGS = 3
_FOLLOWING = (("loops",),)


def steady_signals(
    runner: Runner,
    subject: Program | Script,
    limits: Limits,
    *,
    engine: str = JIT,
    timed: bool = True,
    assumes_steady: bool = False,
) -> tuple[JitSignal, ...] | str:
    """Return the JIT's signals, or the reason why its loops could not be followed.

    `timed` also looks for `slow`, which takes at least two more runs. `assumes_steady` skips the
    run on `vm-jit` that shows the program to be in a steady state.
    """
    if VM_JIT not in runner.abilities.engines or why_loops_are_unread(runner):
        return ()  # and `signals_left_out` says so
    outcome = runner.run(engine, subject, _patient(limits), experiments=_FOLLOWING)
    if problem := _problem(outcome):
        return problem
    found = [*_noted(outcome)]
    if timed and not found:
        found += _slowness(runner, subject, limits)
    if assumes_steady or all(each.kind is SignalKind.LEAK for each in found):
        return tuple(found)
    if not (traces := traces_of(runner, subject, _patient(limits))):
        return tuple(each for each in found if each.kind is SignalKind.LEAK)

    def is_steady(signal: JitSignal) -> bool:
        there = [each for each in traces if signal.function in ("", each.function)]
        lost = sum(each.count for each in there if each.lost)
        most = (signal.count - LEAST_REBUILT) // 2 if signal.kind is SignalKind.CHURN else _LOSSES
        return lost <= most and any(each.lost is None for each in there)

    return tuple(each for each in found if each.kind is SignalKind.LEAK or is_steady(each))


def signatures_on_baseline(
    runner: Runner, program: Program, limits: Limits, engine: str
) -> set[str]:
    """Return the signatures of the signals that are old, and so not worth reducing in a review."""
    if not runner.abilities.compares_builds:
        return set()
    outcome = runner.run(of_baseline(engine), program, _patient(limits), experiments=_FOLLOWING)
    return set() if _problem(outcome) else {each.signature for each in _noted(outcome)}


def may_have_signals(
    runner: Runner, programs: Sequence[Program], limits: Limits, engine: str
) -> list[bool]:
    """Return, for each program, whether it needs a closer look. They share one fork, for speed."""
    if why_loops_are_unread(runner):
        return [False] * len(programs)
    rows = runner.run_batch([engine], programs, _patient(limits), experiments=_FOLLOWING)
    return [bool(_problem(row[engine])) or any(_noted(row[engine])) for row in rows]


def _problem(outcome: Outcome) -> str | None:
    notes = {topic: facts for topic, *facts in outcome.notes}
    if "failed" in notes:
        return f"following its loops ends in {notes['failed'][0]}"
    if "orphans" not in notes:
        return f"the run with the JIT does not come to its end ({outcome.ending})"
    return None


def _patient(limits: Limits) -> Limits:
    """Return longer limits, since following each round of a loop is slow, and so is the VM."""
    return replace(limits, seconds=4 * limits.seconds)


def seems_slow(warm: Outcome, jit: Outcome) -> bool:
    """Guess from one run on each engine whether `jit` is slow enough to be worth measuring."""
    return jit.cpu_seconds > max(_LEAST_WORK / 1e9, (SLOWDOWN - 1) * warm.cpu_seconds)


def _noted(outcome: Outcome) -> Iterator[JitSignal]:
    notes = {kind: facts for kind, *facts in outcome.notes}
    for topic, *facts in outcome.notes:
        if topic == "loop":
            kind, loop, function, rounds, instruction, line, ordinal, *fault = facts
            guard, count, since, detail = fault
            spot = Spot(notes["ticked"][0], loop, instruction, ordinal, since)
            line = loop if kind == SignalKind.CHURN else line
            if kind != SignalKind.CHURN or count >= LEAST_REBUILT:
                yield JitSignal(
                    SignalKind(kind), count, rounds, line, function, guard, spot, detail
                )
    if (orphans := notes["orphans"][0]) >= LEAST_ORPHANS:
        yield JitSignal(SignalKind.LEAK, orphans, orphans)


def _slowness(runner: Runner, subject: Program | Script, limits: Limits) -> Iterator[JitSignal]:
    """Yield `slow` if the fastest run on `jit` takes several times the slowest on `warm`."""
    work: dict[str, list[int]] = {WARM: [], JIT: []}
    for heap_seed in range(_TIMINGS):
        for engine, amounts in work.items():
            outcome = runner.run(engine, subject, limits, heap_seed, experiments=(("work",),))
            if outcome.ending is not Ending.FINISHED or not outcome.notes:
                return
            [(_, unit, amount)] = outcome.notes
            amounts.append(amount)
        if min(work[JIT]) < max(_LEAST_WORK, SLOWDOWN * max(work[WARM])):
            return
    times = min(work[JIT]) // max(work[WARM])
    yield JitSignal(SignalKind.SLOW, times, min(work[JIT]) - max(work[WARM]), unit=unit)
