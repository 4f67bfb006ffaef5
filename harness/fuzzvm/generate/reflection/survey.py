"""Has a build explored, and finds which instructions each usage specializes to."""

from collections.abc import Iterable
from dataclasses import replace

from fuzzvm.generate import printing
from fuzzvm.generate.case import Timing
from fuzzvm.generate.catalogue import objects
from fuzzvm.generate.catalogue.values import LITERALS, PLAIN, Value
from fuzzvm.generate.reflection.facts import Facts, Usage
from fuzzvm.generate.scenarios.enumerated import case_of, core
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import COLD, JIT, WARM, of_baseline
from fuzzvm.targets.memory import BuildMemory
from fuzzvm.targets.proofs import STOCK_WARMUP
from fuzzvm.worker.protocol import Calls, Limits, Plays, Program

_LIMITS = Limits(seconds=600, confined=True)  # a sanitized debug build takes a minute
_SHAPED = "a", "__call__"
_SHAPING_ROUNDS = 2
# Each function is made anew, so that its counters start afresh.
_THRESHOLDS = """
import _opcode, bisect, contextlib, functools

def is_compiled(source, rounds):
    names = {"rounds": rounds}
    exec(source, names)
    code = names["f"].__code__
    for offset in range(0, len(code.co_code), 2):
        with contextlib.suppress(ValueError):
            return _opcode.get_executor(code, offset) is not None
    return False

for source in (
    "def f():\\n    for i in range(rounds):\\n        i + 1\\nf()",
    "def f(i):\\n    return i + i - i\\n[*map(f, range(rounds))]",
):
    # No trace starts while one of this very code is being recorded, which can spoil one search.
    is_hot = functools.partial(is_compiled, source)
    observe(min([bisect.bisect(range(WARMUP), False, key=is_hot) for _ in range(3)]))
"""


def survey(runner: Runner) -> Facts:
    """Return the facts of the target or, in a review, of the baseline.

    A target would refuse just those operations that the patch has broken.
    """
    name = of_baseline if runner.abilities.compares_builds else str
    build = runner.abilities.baseline if runner.abilities.compares_builds else None
    memory = BuildMemory(build or runner.target)
    return memory.recall("survey", Facts, lambda: _survey(runner, name(COLD), name(WARM)))


def _survey(runner: Runner, cold: str, warm: str) -> Facts:
    engines = runner.abilities.engines
    calls = Calls(((),), _LIMITS, "fuzzvm.generate.reflection.exploration", "explore")
    facts: Facts = runner.call(cold if cold in engines else warm, calls)[0]
    if warm not in engines:
        return facts
    usages = _with_instructions(runner, warm, facts, facts.usages)
    shapes = *objects.SHAPES, *facts.bases
    seen = {_gist(each) for each in usages}
    parents = [
        each
        for each in usages
        if each.instance and each.instance.hook.name in _SHAPED
        if each.operation.family not in ("syntax", "builtin function")
    ]
    # An object is kept if a feature leads its operation to another specialization. Those that are
    # the first to reach one get a further feature.
    for _ in range(_SHAPING_ROUNDS):
        shaped = (
            each._replace(instance=each.instance.having(feature))
            for each in parents
            for feature in shapes
            if each.instance and objects.suits(feature, each.instance)
        )
        parents, reached = [], {_reach(each) for each in usages if each.instance}
        for each in _with_instructions(runner, warm, facts, shaped):
            if each.result and _gist(each) not in seen:
                seen.add(_gist(each))
                usages.append(each)
                parents += [each] * (_reach(each) not in reached)
                reached.add(_reach(each))
    return _with_boundaries(runner, warm, replace(facts, usages=tuple(usages)))


def _with_boundaries(runner: Runner, engine: str, facts: Facts) -> Facts:
    """Add a usage for each specialization that only a value at a boundary leads to."""
    variants = [
        usage._replace(operands=(*usage.operands[:at], other, *usage.operands[at + 1 :]))
        for usage in core(facts)
        for at, operand in enumerate(usage.operands)
        if operand.value and not usage.instance
        for expression in LITERALS.get(operand.value.kind, ())[PLAIN:]
        for other in [operand._replace(value=Value(expression, operand.value.kind))]
    ]
    usages, known = [*facts.usages], {name for each in facts.usages for name in each.instructions}
    for each in _with_instructions(runner, engine, facts, variants):
        if each.result and not known.issuperset(each.instructions):
            usages.append(each)
            known.update(each.instructions)
    return replace(facts, usages=tuple(usages))


def _reach(usage: Usage) -> object:
    return usage.operation.family, usage.instructions


def _gist(usage: Usage) -> object:
    return usage.operation, usage.instructions, bool(usage.result), bool(usage.instance)


def _with_instructions(
    runner: Runner, engine: str, facts: Facts, usages: Iterable[Usage]
) -> list[Usage]:
    """Return the usages with their instructions. One that fails loses its result."""
    usages = [*usages]
    scripts = tuple(printing.bare(case_of(each, facts)) for each in usages)
    played = runner.play(engine, Plays(scripts, reach_interval=1), Limits(seconds=1))
    return [
        usage._replace(
            instructions=specializations_among(each.reached.split()),
            result=(usage.result or "object") * (not each.digests and not each.ending),
        )
        for usage, each in zip(usages, played, strict=True)
    ]


def specializations_among(features: Iterable[str]) -> tuple[str, ...]:
    """Return the specializations among these features, but for those that all code has."""
    names = {each.partition(":")[2] for each in features if each.startswith(("hit:", "miss:"))}
    return tuple(
        sorted(
            n for n in names if not n.startswith(("RESUME", "LOAD_CONST", "LOAD_GLOBAL", "JUMP"))
        )
    )


def timing_of(runner: Runner, engine: str) -> Timing:
    """Return the rounds in which this engine compiles a loop and a function.

    Where it compiles neither, as without a JIT, any round is as good as another.
    """
    if engine not in runner.abilities.engines or JIT not in runner.abilities.engines:
        return Timing()

    def measure() -> Timing:
        outcome = runner.run(engine, Program(_THRESHOLDS, STOCK_WARMUP), Limits())
        rounds = [int(each) for each in outcome.observations if 3 < int(each) < STOCK_WARMUP]
        return Timing(rounds[0], rounds[-1]) if rounds else Timing()

    topic = f"thresholds of {runner.abilities.engines[engine]}"
    return BuildMemory(runner.target).recall(topic, Timing, measure)
