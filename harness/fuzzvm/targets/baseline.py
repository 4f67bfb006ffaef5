"""The build that a patch is reviewed against. Its engines stand beside the target's own."""

from dataclasses import replace

from fuzzvm.errors import HarnessError, InputError
from fuzzvm.targets.engines import EAGER_JIT, NATIVE, of_baseline
from fuzzvm.targets.interpreter import Target
from fuzzvm.targets.proofs import Abilities, prove


def with_baseline(abilities: Abilities, baseline: Target) -> Abilities:
    """Refuse one on which an old bug could not show, as it would pass for the patch's."""
    if baseline.path.samefile(abilities.target.path):
        raise InputError(
            f"the baseline is the target itself, {baseline.path}: build it without the patch, "
            "in another folder"
        )
    try:
        theirs = prove(baseline, None if abilities.vm else NATIVE)
    except HarnessError as error:
        raise InputError(f"the baseline {baseline.path} does not work: {error}") from None
    for name in (*NATIVE, EAGER_JIT):
        if name in abilities.engines and name not in theirs.engines:
            raise InputError(
                f"the baseline {baseline.path} lacks the target's engine {name}: "
                f"{theirs.missing[name]}"
            )
    added = {
        of_baseline(name): replace(engine, name=of_baseline(name), build=baseline)
        for name, engine in theirs.engines.items()
    }
    both = {**abilities.engines, **added}
    return replace(abilities, engines=both, baseline=baseline, baseline_vm=theirs.vm)
