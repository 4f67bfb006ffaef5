"""Measures the fields of `dialects.rules.Rules` on the running build. This needs no VM."""

from collections import deque
from collections.abc import Iterator
from dataclasses import fields
from functools import partial
from itertools import pairwise, repeat, starmap
from typing import Any

from ..dialects.rules import Example, Rules
from .isolation import Job, isolated
from .sites import Bench, Function, lines

_WARM = 500  # runs, for any warm-up that a build may have


def measure_rules() -> dict[str, Any]:
    """Return the fields by name. One that cannot be measured keeps its default."""
    [counters] = isolated([_counters])
    rules = Rules(**dict(counters.items))
    bench = Bench()
    jobs: list[Job] = [partial(_deletions, bench, rules)]
    for each in fields(Rules):
        if each.metadata:
            jobs.append(partial(_by_example, bench, rules, each.name, **each.metadata))
    defaults = {each.name: each.default for each in fields(Rules)}
    return defaults | dict(item for result in [counters, *isolated(jobs)] for item in result.items)


def _counter(site: Function) -> int:
    return site.states()[0].counter


def _run(site: Function, arguments: tuple[Any, ...], times: int) -> None:
    deque(starmap(site.function, repeat(arguments, times)), 0)


def _counters() -> Iterator[tuple[str, Any]]:
    """Watch a comparison of tuples, which no build specializes, and operations on ints."""
    bench, tuples = Bench(), ((),)
    site = bench.define("a < a")
    seen = [_counter(site)]
    for _ in range(8):
        _run(site, tuples, 1)
        seen.append(_counter(site))
    if (step := max(before - after for before, after in pairwise(seen))) <= 0:
        return  # This build does not specialize.
    yield from {"counter_step": step, "warmup": seen[0]}.items()

    # Several sites, since a patch may have made one of them miss.
    several = bench.define("a + a, a < a, not a")
    _run(several, (1,), _WARM)
    counters = [each.counter for each in several.states() if each.instruction != each.family]
    yield "cooldown", max(counters, default=Rules().cooldown)

    restarts: dict[int, int] = {}
    for warmup in (0, _WARM):  # A fresh counter has one backoff, and a cooling one another.
        _run(site := bench.define("a < a"), (1,), warmup)
        while (backoff := _counter(site) % step) not in restarts:
            _run(site, tuples, _counter(site) // step + 1)
            # The run that fails to specialize has counted down once more.
            restarts[backoff] = _counter(site) + step
        yield "restarts", [*restarts.items()]


def _by_example(
    bench: Bench, rules: Rules, name: str, example: Example, hits: bool
) -> Iterator[tuple[str, bool]]:
    site, arguments = bench.define(*lines(example.body)), bench.make(example.input)
    site.call(arguments, rules.warmup // rules.counter_step - 1)
    counters = []
    for _ in range(example.runs):
        site.call(arguments)
        counters += _counters_of(site, example.specialization)
    if example.change:
        bench.define(example.change).function(*arguments)
        site.call(arguments)
    has_hit = rules.cooldown in _counters_of(site, example.specialization)
    yield name, (bool(counters) if example.may_miss else has_hit) == hits


def _counters_of(site: Function, instruction: str) -> list[int]:
    return [each.counter for each in site.states() if each.instruction == instruction]


def _deletions(bench: Bench, rules: Rules) -> Iterator[tuple[str, Any]]:
    site = bench.define("del a.x")
    site.call((None,), rules.warmup // rules.counter_step + 1)
    restarted = dict(rules.restarts).get(rules.warmup % rules.counter_step, 0) - rules.counter_step
    yield "deletions_back_off", restarted in _counters_of(site, "STORE_ATTR")
