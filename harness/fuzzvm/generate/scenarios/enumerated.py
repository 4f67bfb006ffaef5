"""Rounds of one operation, and the selections of them that the sweep goes through."""

from collections.abc import Callable, Hashable, Iterable, Set

from fuzzvm.generate.case import Case, Input, Phase, Probes, Step
from fuzzvm.generate.catalogue import objects
from fuzzvm.generate.catalogue.objects import UNUSED
from fuzzvm.generate.catalogue.operations import OPERANDS, USUAL_QUESTIONS, Operation, guarding
from fuzzvm.generate.catalogue.values import Value
from fuzzvm.generate.reflection.facts import Facts, Operand, Usage

_SCALARS = "int", "float", "str", "bool"
_REFLECTED = "builtin function", "builtin method", "builtin attribute"


def case_of(usage: Usage, facts: Facts) -> Case:
    """Return the plainest case of a usage: its operation, and questions about the result."""
    names = OPERANDS[: len(usage.operands)]
    inputs = tuple(input_of(usage, at, name) for at, name in enumerate(names))
    step = Step(usage.operation, names, usage.kinds, instructions=usage.instructions)
    questions = (guarding(usage.result), *USUAL_QUESTIONS) if usage.result else USUAL_QUESTIONS
    asked = asking(questions, "r", usage.result)
    # The optimizer may learn about the operand too.
    if inputs and isinstance(inputs[0].value, Value):
        asked += (Step(USUAL_QUESTIONS[0], names[:1], usage.kinds[:1], "q", Phase.QUESTION),)
    hooks = facts.hooks.get(usage.operation.form, ())
    return Case((step, *asked), inputs, probes=Probes(hooks=hooks))


def input_of(usage: Usage, slot: int, name: str) -> Input:
    operand = usage.operands[slot]
    value = operand.value or usage.instance
    assert value is not None
    return Input(name, value, is_used_up=operand.is_used_up, takes_large=operand.takes_large)


def asking(questions: Iterable[Operation], variable: str, kind: str) -> tuple[Step, ...]:
    return tuple(
        Step(each, (variable,), (kind or "object",), f"q{number}", Phase.QUESTION)
        for number, each in enumerate(questions)
    )


def _firsts(usages: Iterable[Usage], key: Callable[[Usage], Hashable]) -> list[Usage]:
    found: dict[Hashable, Usage] = {}
    for each in usages:
        found.setdefault(key(each), each)
    return [*found.values()]


def _hook_name(usage: Usage) -> str | None:
    return usage.instance and usage.instance.hook.name


def core(facts: Facts) -> list[Usage]:
    """Return the simplest usage for each specialization, and for each family that runs a member.

    An object counts apart from a builtin value, since much more about it can be changed. So does a
    call of a value, since no lookup has checked what is called.
    """
    chosen, covered = set[Usage](), set[Hashable]()
    for each in sorted(facts.usages, key=complexity):
        use, is_call = _use_of_member(each), each.operation.family == "call"
        traits: set[Hashable] = {
            (name, use, is_call and "CALL" in name) for name in each.instructions
        }
        if each.operation.family not in (*_REFLECTED, "syntax") and use:
            traits.add((each.operation.family, use))
        if each.result and traits - covered:
            chosen.add(each)
            covered |= traits
    return [each for each in facts.usages if each in chosen]


def complexity(usage: Usage) -> tuple[int, ...]:
    features = usage.instance.features if usage.instance else ()
    # A call of the member that does not specialize is no simpler for that: it may end the trace.
    instructions = [each for each in usage.instructions if not each.startswith("CALL_PY")]
    return len(instructions), len(usage.operation.form), len(features), bool(usage.instance)


def _use_of_member(usage: Usage) -> str | None:
    """Return how an object's member is used: by its name, or as a special method."""
    if usage.instance is None or usage.instance.hook == UNUSED:
        return None
    hook = usage.instance.hook
    if hook.name != "a":
        return "special"
    if usage.operation.family == "store attribute":
        return "written"
    return "read" if hook.arguments is None else "called"


def with_own_specializations(usages: Iterable[Usage]) -> list[Usage]:
    """Return the usages whose object decides what the operation specializes to.

    That is so if it is used by name or called. Any other specialization is most often of what is
    done with its answer, unless the operation is a single instruction.
    """
    return [
        each
        for each in usages
        if each.instructions and each.instance and _use_of_member(each)
        if each.operation.family not in (*_REFLECTED, "syntax")
        if each.instance.hook.name in ("a", "__call__") or len(each.operation.form) <= len("x + y")
    ]


def without_calls(usages: Iterable[Usage]) -> list[Usage]:
    """Return the plainest usage of each family whose trace never has to leave the interpreter."""
    quiet = (e for e in usages if not (e.instance or "(" in e.operation.form))
    return _firsts(sorted(quiet, key=complexity), lambda each: each.operation.family)


def one_for_each_operation(facts: Facts) -> list[Usage]:
    """Return a usage of each operation of the catalogue, the most specialized if there is one."""
    written = (each for each in facts.usages if each.operation.family not in _REFLECTED)
    best = sorted(written, key=lambda each: (not each.result, not each.instructions))
    return _firsts(best, lambda each: each.operation.form)


def on_objects(facts: Facts) -> list[Usage]:
    """Return a usage for each member that each family of operations looks for."""
    usages = (
        each for each in of_the_language(facts.usages) if _use_of_member(each) and each.result
    )
    return _firsts(
        usages, lambda each: (each.operation.family, _hook_name(each), each.instructions)
    )


def one_for_each_member(facts: Facts) -> list[Usage]:
    """Return the plainest of those for each family and member."""
    return _firsts(on_objects(facts), lambda each: (each.operation.family, _hook_name(each)))


def with_operands_of(kinds: Set[str], facts: Facts) -> list[Usage]:
    """Return a usage of each family for each place that a value of one of these kinds can take."""

    def key(usage: Usage) -> Hashable:
        return usage.operation.family, *(each * (each in kinds) for each in usage.kinds)

    usages = (each for each in of_the_language(facts.usages) if not kinds.isdisjoint(each.kinds))
    return _firsts(sorted(usages, key=lambda each: not each.instructions), key)


def with_each_feature(facts: Facts) -> list[Usage]:
    """Return the core usages on objects, with each further feature that the specializer can see."""
    return [
        each._replace(instance=each.instance.having(feature))
        for each in with_own_specializations(core(facts))
        for feature in (*objects.FEATURES, *facts.bases)
        if each.instance and objects.suits(feature, each.instance)
        if objects.bears_on_lookup(feature)
    ]


def with_each_kind(facts: Facts) -> list[Usage]:
    """Return the core operations on builtin values, with a first operand of each kind."""
    operations = _firsts((e for e in core(facts) if not e.instance), lambda each: each.operation)
    return [
        each._replace(operands=(first, *each.operands[1:]))
        for each in operations
        for kind, (expression, *_) in facts.samples.items()
        for first in [Operand(Value(expression, kind), kind in facts.iterators, False)]
    ]


def distinct(facts: Facts) -> list[Usage]:
    """Return the usages of each operation that differ in their instructions, result or member."""

    def key(usage: Usage) -> Hashable:
        echoes = tuple(each == usage.result for each in usage.kinds)
        result = (
            any(echoes) if any(echoes) and usage.result not in _SCALARS else (usage.result, echoes)
        )
        return usage.operation.form, usage.instructions, result, _hook_name(usage)

    return _firsts(facts.usages, key)


def conversions(facts: Facts) -> list[Usage]:
    """Return a builtin for each way in which a specialization makes one scalar from others."""
    usages = (
        each
        for each in facts.usages
        if each.operation.family in _REFLECTED and {*each.kinds, each.result} <= {*_SCALARS}
    )
    return _firsts(usages, lambda each: (each.instructions, each.kinds, each.result))


def of_the_language(usages: Iterable[Usage]) -> list[Usage]:
    """Return those whose operation is Python's syntax, and not a builtin that reflection found."""
    return [each for each in usages if each.operation.family not in (*_REFLECTED, "syntax")]
