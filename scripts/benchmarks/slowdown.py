"""How many times more CPU time each VM engine takes than the target's own warm interpreter."""

from statistics import geometric_mean

from rich.console import Console
from rich.table import Table

from fuzzvm.errors import InputError
from fuzzvm.targets import prove

from . import Options
from ._programs import chosen, measure

# The highest geometric mean that passes. `vm-quick` is there to predict, and has no goal.
GOALS = {"vm-plain": 120, "vm-jit": 10}


def run(options: Options) -> bool:
    available = [name for name in prove(options.target).names if name.startswith("vm-")]
    engines = options.engines or available
    if not engines or not set(engines) <= set(available):
        raise InputError(f"this target's VM engines are: {', '.join(available) or 'none'}")
    table = Table("program", "native", *engines, box=None)
    slowdowns: dict[str, list[float]] = {engine: [] for engine in engines}
    correct = True
    for name in chosen(options.only):
        native = measure(options.target, name, "native", repeats=5)
        cells = []
        for engine in engines:
            timing = measure(options.target, name, engine.removeprefix("vm-"))
            slowdowns[engine].append(timing.cpu_seconds / native.cpu_seconds)
            right = timing.result == native.result
            cells.append(f"{slowdowns[engine][-1]:.0f}x" if right else "WRONG RESULT")
            correct &= right
        table.add_row(name, f"{1000 * native.cpu_seconds:.1f} ms", *cells)
    means = [geometric_mean(each) for each in slowdowns.values()]
    table.add_row("geometric mean", "", *[f"{mean:.0f}x" for mean in means])
    Console().print(table)
    missed = [
        engine
        for engine, mean in zip(engines, means, strict=True)
        if not options.only and mean > GOALS.get(engine, mean)
    ]
    for engine in missed:
        print(f"{engine} misses its goal of {GOALS[engine]}x")
    return correct and not missed
