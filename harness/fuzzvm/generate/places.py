"""Finds what a case's hot loop reaches, and so what can be changed under it."""

import builtins
import re
from collections.abc import Iterator, Sequence

from fuzzvm.generate.case import Case, Input, Phase
from fuzzvm.generate.catalogue import library, objects
from fuzzvm.generate.catalogue.changes import WATCHED, Place, Sort
from fuzzvm.generate.catalogue.contexts import Home
from fuzzvm.generate.catalogue.values import LITERALS, Value

_CALLED = re.compile(r"(?<![\w.])([A-Za-z_]\w+)\(")
_SPECIAL = re.compile(r"__(?!next__)")  # a `__next__` that never stops would hang its loop


def places_in(case: Case) -> Iterator[Place]:
    yield from of_operations(case)
    yield from of_the_frame(case)
    operand = case.inputs[0].name if case.inputs else "mode"
    yield Place("the running function", Sort.LOOP, case.loop.function, operand)
    yield from of_the_interpreter(case)


def of_operations(case: Case) -> Iterator[Place]:
    """Yield the places that the operations reach: operands, their parts, and what is called."""
    for each in case.inputs:
        if isinstance(each.value, Value):
            yield from _of_builtin_value(each, each.value, case.probes.hooks)
        else:
            yield from _of_object(each, each.value)
        if each.home is Home.GLOBAL:
            for other in _other_values(each):
                yield Place("an operand's global", Sort.NAMESPACE, "globals()", each.name, other)
    yield from _of_variables(case)
    yield from case.seed.places
    forms = [each.operation.form for each in case.steps if each.phase is Phase.OPERATION]
    for name in dict.fromkeys(_CALLED.findall("\n".join(forms))):
        if name in vars(builtins):
            yield Place("a builtin that is called", Sort.BUILTIN, "", name, "(lambda *_: 41)")
        elif library.definitions().get(name, "").startswith(("def", "async def")):
            yield Place("a callee", Sort.FUNCTION, name)


def of_the_interpreter(_: Case) -> Iterator[Place]:
    yield Place("the interpreter", Sort.INTERPRETER)


def of_the_frame(case: Case) -> Iterator[Place]:
    """Yield the places that the frame of the operation rests on: its globals, and its function."""
    yield watched_in(case)
    if case.route.function:
        yield Place("a callee", Sort.FUNCTION, case.route.function)


def watched_in(case: Case) -> Place:
    """Return the place of `mode`, in the globals of the frame that runs the operation."""
    function = case.route.function
    return WATCHED._replace(expression=f"{function}.__globals__") if function else WATCHED


def _of_variables(case: Case) -> Iterator[Place]:
    """The optimizer may know the type of a local that holds a builtin value."""
    for each in case.inputs[:1]:
        if isinstance(each.value, Value) and each.home is Home.LOCAL:
            other = "41" if each.value.kind == "str" else '"b"'
            yield Place(
                "an operand's variable", Sort.VARIABLE, case.loop.function, each.name, other
            )


def _other_values(given: Input) -> list[str]:
    """Return a few values on other sides of the checks that this one passes."""
    if isinstance(given.value, objects.Instance):
        return [f"{objects.names_for(given.name).maker}()", "None"]
    near = [
        each for each in LITERALS.get(given.value.kind, ())[1:5] if each != given.value.expression
    ]
    return [*near, "None"]


def _of_builtin_value(given: Input, value: Value, hooks: Sequence[str]) -> Iterator[Place]:
    if given.is_used_up or given.home in (Home.CONSTANT, Home.TEMPORARY):
        return
    if value.kind == "Token":
        yield Place("an operand", Sort.INSTANCE, given.name)
        yield Place("an operand's class", Sort.CLASS, "Token")
        for name in filter(_SPECIAL.match, hooks):
            yield Place("an operand", Sort.SPECIAL, given.name, name, "(lambda *_: 41)")
    else:
        yield Place("an operand", value.kind, given.name)


def _of_object(given: Input, instance: objects.Instance) -> Iterator[Place]:
    names, holder = objects.names_for(given.name), instance.feature("holder")
    member, other = objects.member_name(instance), instance.hook.replacement
    if holder in (objects.INSTANCE, objects.MODULE):
        yield Place("an operand", Sort.INSTANCE, given.name, "a", other)
    if holder == objects.INSTANCE and member.startswith("__"):
        yield Place("an operand", Sort.SPECIAL, given.name, member, other)
    if holder != objects.FUNCTION and instance.features != {objects.MODULE}:
        yield Place("an operand's class", Sort.CLASS, names.cls, member, other)
        yield Place("a base class", Sort.CLASS, names.base, member, other)
    if holder != objects.FUNCTION and objects.has_metaclass(instance):
        yield Place("a metaclass", Sort.CLASS, names.metaclass, instance.hook.name, other)
    if objects.has_function(instance):
        yield Place("a member's function", Sort.FUNCTION, names.function)
        space, answer = f"{names.function}.__globals__", instance.hook.other_answer
        yield Place("a global that a member reads", Sort.NAMESPACE, space, names.answer, answer)
    if instance.feature("member") == objects.PROPERTY:
        found = f'vars({names.cls})["{member}"]'
        yield Place("a property", "property", found, other=f"(lambda _: {other})")
    is_object = f"{instance.feature('answer').text} {instance.feature('member').text}"
    for cls in ("Token", "Getter", "Accessor"):
        if f"{cls}(" in is_object:
            yield Place("a member's class", Sort.CLASS, cls, "__get__", f"(lambda *_: {other})")
    if objects.holds_an_instance(instance):
        yield Place("a member", Sort.MEMBER, f'vars({names.cls})["a"]', "c", other)
    if objects.RECURSES in instance.features:
        yield Place("the depth of recursion", Sort.RECURSION)
        yield Place("the depth of recursion", Sort.NESTING)
