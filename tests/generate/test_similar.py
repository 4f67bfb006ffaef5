"""The values that take an input's place. These few are safe to try outside a target."""

import random
import types

import pytest

from fuzzvm.generate.counterexamples import counterexamples
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.similar import (
    Original,
    other_signature,
    sibling_method,
    stored_otherwise,
    with_other_globals,
)
from fuzzvm.generate.tree import Node, assign, node

seeds = pytest.mark.parametrize("seed", range(5))


def given(seed, text):
    draft = Draft(random.Random(seed))
    draft.define(Node("class r(...):", name=draft.name("C")))
    name = draft.bind("v", Node(text), "object:instance")
    draft.focus = name.form
    return draft, Original(name, draft.value(name))


@seeds
def test_a_sweep_has_the_one_value_that_changes_a_result_s_type(seed):
    draft, old = given(seed, "3")
    applied = node("{32768: 0.5}.get(x, 1)", old.expression, tag="operation:test")
    draft.round.append(assign("v9", applied))
    rows = counterexamples(draft, old)
    assert [each.form for each in rows if each.tag == "similar:same_type"] == ["32768"]


@seeds
@pytest.mark.parametrize("text", ["lambda p: 1", "types.MethodType(lambda o, p: 1, 0)"])
def test_another_signature_takes_the_same_call_and_has_more_parameters(seed, text):
    draft, old = given(seed, text)
    made = draft.value(other_signature(draft, old))
    assert type(made) is type(old.value)
    assert made.__code__.co_argcount == old.value.__code__.co_argcount
    assert made(0) in (5, (), {})


@pytest.mark.parametrize("seed", range(20))
def test_a_function_gets_globals_or_builtins_of_its_own_and_keeps_its_code(seed):
    draft, old = given(seed, "lambda: len('abc')")
    draft.round.append(assign("v9", node("len(x)", Node("()"))))
    made = draft.value(with_other_globals(draft, old.expression))
    assert made.__code__ is old.value.__code__
    usual = old.value.__globals__
    assert any(value is not usual.get(name) for name, value in made.__globals__.items())


def test_a_builtin_method_gives_way_to_others_of_its_type():
    draft, old = given(1, "list.append")
    made = [draft.value(sibling_method(draft, old)) for _ in range(20)]
    methods = {each for each in made if type(each) is types.MethodDescriptorType}
    assert len(methods) > 3 and {each.__objclass__ for each in methods} == {list}


def test_an_instance_s_attribute_comes_in_any_place_or_not_at_all():
    draft, old = given(1, "C1()")
    dicts = [vars(draft.value(stored_otherwise(draft, old))) for _ in range(100)]
    assert {[*each].index("a") if "a" in each else None for each in dicts} >= {None, 0, 1, 2}
    assert {type(each).__name__ for each in dicts} == {"dict", "Sub"}
