"""Notes the `TierSamples` of a script, or else why there are none."""

from fuzzvm.worker.experiments import ProgramRun
from fuzzvm.worker.experiments.profile import note_samples
from fuzzvm.worker.profiling.tiers import TierSampler
from fuzzvm.worker.protocol.costs import CodeName


def start(
    run: ProgramRun, names: tuple[tuple[str, str, int, int], ...], has_jit: bool, seconds: float
) -> None:
    try:
        sampler = TierSampler({CodeName(*each) for each in names}, has_jit, seconds)
    except OSError as error:  # no timer
        note_samples(repr(error))
    else:
        run.at_exit(lambda: note_samples(sampler.finish()))
