"""Asks whether a build misses a kind of change wherever it is read, and not in one instruction."""

from fuzzvm.causes.reduced_program import ReducedProgram
from fuzzvm.compare import Blame, same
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


def event_missed_everywhere(program: ReducedProgram) -> str | None:
    """Return a change that the program makes, if several plain readers miss that too."""
    return next((e for e in _EVENTS if e in program.cold.changes and _is_missed(program, e)), None)


def _is_missed(program: ReducedProgram, event: str) -> bool:
    """One reader that misses it has lost a guard of its own. Two rarely have."""
    comparison = program.predicate.original_stage.comparison
    runner, sides = comparison.tested.runner, (comparison.reference, comparison.tested)
    rounds = STOCK_WARMUP if program.blame is Blame.JIT else SEARCH_WARMUP

    def misses(reader: str) -> bool:
        control = Program(_CONTROL.format(reader=reader, event=_EVENTS[event]), rounds)
        return not same(*(runner.run(side.engine, control, Limits()) for side in sides))

    engines = [runner.abilities.engines[side.engine] for side in sides]
    topic = f"whether {engines} differ after a change of {event}"
    return BuildMemory(runner.target).recall(topic, bool, lambda: sum(map(misses, _READERS)) > 1)
