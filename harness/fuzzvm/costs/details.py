"""What `explain` learns from further runs of the whole script, if they are wanted or cheap."""

from dataclasses import dataclass, replace

from fuzzvm import deopts
from fuzzvm.costs.profile import Profile
from fuzzvm.deopts.executors import Executor, Trace, executors_of, traces_of
from fuzzvm.worker.protocol import Limits

TOO_LONG = "the script is too long to follow every site unless --all asks for it"


@dataclass(frozen=True)
class Details:
    report: deopts.Report
    executors: tuple[Executor, ...] | str
    """Or the reason why they were not read."""
    traces: tuple[Trace, ...] = ()


def details_of(profile: Profile, limits: Limits, *, at_any_cost: bool, lists: bool) -> Details:
    """Without `lists`, only the signals are looked for."""
    runner, script = profile.stopwatch.runner, profile.stopwatch.script
    left_out = deopts.signals_left_out(runner, runner.abilities.engines)
    is_wanted = at_any_cost or profile.is_small
    reads_executors = lists and (is_wanted or profile.is_quick)
    executors = executors_of(runner, script, limits) if reads_executors else TOO_LONG
    if not is_wanted:
        unsought = dict.fromkeys(deopts.signals_left_out(runner, ()), TOO_LONG)
        return Details(deopts.Report(skipped=TOO_LONG, left_out=unsought | left_out), executors)
    report = deopts.with_jit_signals(deopts.examine(runner, script, limits), runner, script, limits)
    traces = traces_of(runner, script, limits) if lists else ()
    return Details(replace(report, left_out=left_out), executors, traces)
