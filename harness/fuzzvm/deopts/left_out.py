"""Says which deopt signals a run cannot look for, so that their absence is not taken for health."""

from collections.abc import Collection, Iterable

from fuzzvm.deopts.kinds import Detector, SignalKind, given_by
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT, QUICK, VM_JIT, WARM, of_baseline
from fuzzvm.targets.instruments import Instrument, why_unproved


def signals_left_out(runner: Runner, engines: Collection[str]) -> dict[SignalKind, str]:
    """Return each signal that is left out, with the reason. Some apply only with a baseline."""

    def lacking(*names: str) -> str | None:
        absent = (name for name in names if name not in engines)
        return next((f"{name} is left out" for name in absent), None)

    reasons: list[tuple[Iterable[SignalKind], str | None]] = [
        (given_by(Detector.VM), lacking(WARM, QUICK) or why_sites_are_unread(runner)),
        (sorted(given_by(Detector.JIT)), lacking(JIT, VM_JIT) or why_loops_are_unread(runner)),
    ]
    if runner.abilities.baseline:
        of_sites = lacking(WARM) or why_no_regressions(runner, WARM)
        of_loops = lacking(JIT) or why_no_regressions(runner, JIT)
        reasons.append(
            ([SignalKind.REGRESSED], of_sites or (of_loops and f"for loops, {of_loops}"))
        )
    return {kind: reason for kinds, reason in reasons if reason for kind in kinds}


def why_sites_are_unread(runner: Runner, engine: str = WARM) -> str | None:
    if engine in runner.abilities.engines and runner.target.series < (3, 12):
        return "following sites takes sys.monitoring, which came with 3.12"
    return why_unproved(runner, Instrument.COUNTERS, engine)


def why_loops_are_unread(runner: Runner) -> str | None:
    unread = why_unproved(runner, Instrument.EXECUTORS, JIT)
    return unread or why_unproved(runner, Instrument.RUN_COUNTS, WARM)


def why_no_regressions(runner: Runner, engine: str) -> str | None:
    """Return why this engine's sites or loops cannot be compared with the baseline's."""
    if not runner.abilities.compares_builds:
        return "the baseline is of another series"
    if engine not in runner.abilities.engines:
        return f"{engine} is left out"
    if engine == JIT:  # whose executors are counted through `_opcode`, with no raw read
        return None
    return why_sites_are_unread(runner) or why_sites_are_unread(runner, of_baseline(WARM))
