"""Asks whether a build misses a kind of change wherever it is read, and not in one instruction."""

from collections.abc import Collection

from fuzzvm.causes.reduced_program import ReducedProgram
from fuzzvm.compare import Blame, same
from fuzzvm.targets.engines import COLD, WARM
from fuzzvm.targets.memory import BuildMemory
from fuzzvm.targets.proofs import SEARCH_WARMUP, STOCK_WARMUP
from fuzzvm.worker.protocol import Limits, Program

_CONTROL = """\
def methods(answer):
    return {{
        "method": eval(f"lambda self: {{answer}}"),
        "optional": eval(f"lambda self, key=0: {{answer}}"),
        "getter": eval(f"lambda self: {{answer}}"),
        "__getitem__": eval(f"lambda self, key: {{answer}}"),
    }}
old, new = methods(1), methods(2)
Old, New = (type("C", (), {{**each, "field": property(each["getter"])}}) for each in (old, new))
class Child(Old):
    pass
def read(x):
    for _ in range(WARMUP):
        result = {reader}
    return result
x = Child()
read(x)
{event}
observe(read(x))
"""
_READERS = "x.method()", "x.optional()", "x.field", "x[0]"
"""Each specializes to other instructions than the rest."""
_EVENTS = {
    # A call reads the code anew in any case. What it takes for granted is the parameters.
    "__code__": "for each in old.values(): each.__code__ = (lambda *args: len(args)).__code__",
    "__class__": "x.__class__ = New",
    "__bases__": "Child.__bases__ = (New,)",
    "class": "for name in [*new, 'field']: setattr(Old, name, vars(New)[name])",
}
"""By the name that the survey gives to the change."""


def event_missed_everywhere(program: ReducedProgram, circumstances: Collection[str]) -> str | None:
    """Return a change that the program makes, if several plain readers miss that too."""
    made = {*program.cold.changes, *["__code__"] * ("replaced-code" in circumstances)}
    return next((each for each in _EVENTS if each in made and _is_missed(program, each)), None)


def _is_missed(program: ReducedProgram, event: str) -> bool:
    """One reader that misses it has lost a guard of its own. Two rarely have."""
    comparison = program.predicate.original_stage.comparison
    runner, names = (
        comparison.tested.runner,
        [comparison.reference.engine, comparison.tested.engine],
    )
    if names[0] == WARM and COLD in runner.abilities.engines:  # `warm` may miss it as well
        names[0] = COLD
    rounds = STOCK_WARMUP if program.blame is Blame.JIT else SEARCH_WARMUP

    def misses(reader: str) -> bool:
        control = Program(_CONTROL.format(reader=reader, event=_EVENTS[event]), rounds)
        return not same(*(runner.run(name, control, Limits()) for name in names))

    engines = [runner.abilities.engines[name] for name in names]
    topic = f"whether {engines} differ after a change of {event}"
    return BuildMemory(runner.target).recall(topic, bool, lambda: sum(map(misses, _READERS)) > 1)
