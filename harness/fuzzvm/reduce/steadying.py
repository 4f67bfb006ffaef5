"""Pins just as much in a script's reproducer as makes it fail every time, and counts that."""

import time
from collections.abc import Iterator
from dataclasses import replace

from fuzzvm.compare import Kind, chance
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce.driver import Reduction
from fuzzvm.reduce.forms import repeated
from fuzzvm.reduce.reproducer import RUNS, Reproducer, count_failures, make_reproducer
from fuzzvm.reduce.stage import Stage
from fuzzvm.worker.protocol import Script

_REPEATS = 100, 10_000


def steady_reproducer(reduction: Reduction, deadline: float) -> Reproducer | None:
    """Return the plainest reproducer that fails in all its runs, or else the one that fails most.

    Past `deadline`, the first that can be proved will do.
    """
    stage, divergence = reduction.predicate.original_stage, reduction.predicate.divergence
    assert isinstance(stage.template, Script)
    course, pins = stage.template, chance.pins_of(stage.template)
    if not pins and divergence.kind is not Kind.CRASH:
        return reduction.reproducer(deadline)

    def tried(script: Script, source: str, *, is_all_or_nothing: bool) -> Reproducer | None:
        if time.monotonic() > deadline:
            return None
        made = make_reproducer(
            replace(stage, template=script), reduction.parser, divergence, source, 0
        )
        return made and counted(made, is_all_or_nothing)

    def counted(made: Reproducer, is_all_or_nothing: bool) -> Reproducer | None:
        if time.monotonic() > deadline:
            return made
        failures = count_failures(stage, divergence, made, stops_at_a_pass=is_all_or_nothing)
        return None if is_all_or_nothing and failures < RUNS else replace(made, failures=failures)

    source = reduction.source
    if made := tried(replace(course, env=(), prelude=""), source, is_all_or_nothing=True):
        return made
    for pin in pins if len(pins) > 1 else ():
        fewer = chance.without_pin(course, pin)
        if chance.pins_of(fewer) and (found := tried(fewer, source, is_all_or_nothing=True)):
            course, made = fewer, found
    best = made or ((found := reduction.reproducer(deadline)) and counted(found, False))
    for script, text in _harsher(stage, reduction.parser, source):
        if divergence.kind is not Kind.CRASH or (best and best.failures == RUNS):
            break
        found = tried(script, text, is_all_or_nothing=False)
        best = max(filter(None, (best, found)), key=lambda it: it.failures or 0, default=None)
    return best


def _harsher(stage: Stage, parser: Parser, source: str) -> Iterator[tuple[Script, str]]:
    """Yield ways to run a script that may bring a rare crash more often."""
    script = stage.template
    assert isinstance(script, Script)
    yield chance.with_setting(stage.comparison.tested, script, *chance.DEBUG_ALLOCATOR), source
    for times in _REPEATS:
        if text := repeated(parser, source, times):
            yield replace(script, env=()), text
            yield script, text
