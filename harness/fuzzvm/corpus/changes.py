"""Finds the corpus entries that a patch fixes, and those that it brings back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from fuzzvm.compare import Blame, Comparison, Side, same
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Abilities, Runner
from fuzzvm.targets.engines import COLD, JIT, STOCK, UNCACHED, WARM, of_baseline
from fuzzvm.worker.protocol import Limits

_LIMITS = Limits(seconds=1, confined=True)


@dataclass(frozen=True)
class Changes:
    fixed: list[str] = field(default_factory=list)
    brought_back: list[str] = field(default_factory=list)


def changes(abilities: Abilities, corpus: Sequence[Input], is_over: Callable[[], bool]) -> Changes:
    """Most entries do the same on both builds, which one stock run on each shows."""
    found = Changes()
    with Runner(abilities) as runner:
        for entry in corpus:
            if is_over():
                break
            engine = JIT if entry.header.blame == Blame.JIT else WARM
            if engine not in abilities.engines or entry.header.kind == "deopt":
                continue
            switches = *abilities.engines[engine].switches, *entry.header.env.items()
            script = runner.alone(entry.path.name, entry.source)
            runs = (
                Side(runner, name, switches=switches).run(script, _LIMITS)
                for name in (STOCK, of_baseline(STOCK))
            )
            if same(*runs):
                continue
            ours, theirs = (
                Side(runner, name, switches=switches) for name in (engine, of_baseline(engine))
            )
            if _only_on(ours, theirs, entry):
                found.brought_back.append(entry.path.name)
            elif _only_on(theirs, ours, entry):
                found.fixed.append(entry.path.name)
    return found


def _only_on(affected: Side, other: Side, entry: Input) -> bool:
    """Whether one build's engine departs from the tier that the entry is blamed above."""
    below = UNCACHED if entry.header.blame == Blame.RUNTIME else COLD
    if below not in affected.runner.abilities.engines:
        return False
    script = affected.runner.alone(entry.path.name, entry.source)
    limits = replace(_LIMITS, seconds=entry.header.timeout or 5 * _LIMITS.seconds)
    comparison = Comparison(Side(affected.runner, below), affected, limits, control=other)
    return comparison.ask(script).difference is not None
