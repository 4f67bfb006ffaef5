"""How many times more CPU time each VM engine takes than the target's own warm interpreter.

The target and `vm-jit` run each workload many times in one process. The JIT has two columns: its
best run against the target's best, and all its runs against all of the target's, which includes
recording and compiling from an empty cache.
"""

from statistics import geometric_mean

from rich.console import Console
from rich.table import Table

from fuzzvm.errors import InputError
from fuzzvm.targets import prove

from . import Options
from ._programs import chosen, measure

RUNS = 40
# The highest figure that passes. `vm-quick` is there to predict, and has no goal.
MEAN_GOALS = {"vm-plain": 120, "vm-jit": 4.5}
PROGRAM_GOALS = {"vm-jit": 15}


def run(options: Options) -> bool:
    available = [name for name in prove(options.target).names if name.startswith("vm-")]
    engines = options.engines or available
    if not engines or not set(engines) <= set(available):
        raise InputError(f"this target's VM engines are: {', '.join(available) or 'none'}")
    columns: dict[str, list[float]] = {}
    rows, problems = [], []
    for name in chosen(options.only):
        native = measure(options.target, name, "native", RUNS)
        ratios = {}
        for engine in engines:
            compiles = engine == "vm-jit"
            timing = measure(options.target, name, engine[3:], RUNS if compiles else 1)
            ratios[engine] = timing.best / native.best
            if compiles:
                ratios["with warm-up"] = sum(timing.seconds) / sum(native.seconds)
            if not timing.agrees_with(native):
                problems.append(f"{engine} gives a wrong result on {name}")
            if ratios[engine] > (goal := PROGRAM_GOALS.get(engine, ratios[engine])):
                problems.append(f"{engine} misses its goal of {goal}x on {name}")
        for column, ratio in ratios.items():
            columns.setdefault(column, []).append(ratio)
        rows.append([name, f"{1000 * native.best:.1f} ms", *[f"{r:.1f}x" for r in ratios.values()]])

    means = {column: geometric_mean(ratios) for column, ratios in columns.items()}
    table = Table("program", "native", *columns, box=None)
    for row in [*rows, ["geometric mean", "", *[f"{mean:.1f}x" for mean in means.values()]]]:
        table.add_row(*row)
    Console().print(table)
    problems += [
        f"{engine} misses its goal of {goal}x"
        for engine, goal in MEAN_GOALS.items()
        if not options.only and means.get(engine, 0) > goal
    ]
    print(*problems, sep="\n", end="\n" * bool(problems))
    return not problems
