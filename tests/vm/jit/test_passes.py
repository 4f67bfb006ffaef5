"""Each pass alone: trace text before and after. `$name` stands for a constant of the pool."""

import re
import textwrap
from types import SimpleNamespace

import pytest
from jit_support import EAGER

from refvm.jit.assumptions import DEPENDENCIES
from refvm.jit.ir import verify
from refvm.jit.ir.text import format_graph, parse_graph
from refvm.jit.passes import PASSES, Context
from refvm.jit.pool import Pool


class Point:
    def norm(self):
        return 0


PAIR = (Point(), 7)
SPACE = {"PAIR": PAIR}


@pytest.fixture
def check():
    owner = SimpleNamespace(valid=True, invalidate=lambda: None)
    pool = Pool(SimpleNamespace()).copy_for(owner)
    pinned = {"int": int, "float": float, "list": list, "Point": Point, "space": SPACE}
    names = {name: pool.observe(value) for name, value in pinned.items()}
    names |= {name: pool.literal(name) for name in ("PAIR", "norm", "x")}
    names |= {str(number): pool.literal(number) for number in (0, 1, 2, 11)}
    names["pair"] = pool.promote_to_const_pool("named_value", names["space"], names["PAIR"])
    names["point"] = pool.promote_to_const_pool("tuple_item", names["pair"], names["0"])
    names["method"] = pool.promote_to_const_pool("class_method", names["Point"], names["norm"])

    def graph_of(text):
        text = re.sub(r"\$(\w+)", lambda match: f"k{~names[match[1]]}", textwrap.dedent(text))
        return parse_graph("variables 2\nb0:\nentry @0[]\n" + text)

    def check(name, before, after=None):
        result = PASSES[name](graph_of(before), Context(pool, EAGER))
        verify(result)
        assert format_graph(result) == format_graph(graph_of(after or before))

    yield check
    DEPENDENCIES.clear()


def test_a_global_is_promoted_behind_a_validity_check(check):
    check(
        "promote",
        """
        r2 = apply named_value($space, $PAIR) @1[]
        return(r2)
        """,
        """
        guard still_valid() @1[]
        r2 = copy($pair)
        return(r2)
        """,
    )


def test_a_method_is_promoted_but_the_instance_may_still_hide_it(check):
    check(
        "promote",
        """
        guard type_is(r0, $Point) @1[]
        r2 = apply method_of(r0, $norm) @2[r0]
        return(r2)
        """,
        """
        guard type_is(r0, $Point) @1[]
        guard still_valid() @2[r0]
        guard binds_method(r0, $norm, $method) @2[r0]
        r2 = copy($method)
        return(r2)
        """,
    )


def test_a_class_is_not_trusted_past_a_call(check):
    check(
        "promote",
        """
        guard type_is(r0, $Point) @1[]
        r2 = apply call_any(r1) @2[]
        r3 = apply load_attribute(r0, $x) @3[]
        release(r2)
        return(r3)
        """,
    )


def test_types_remove_guards_and_releases_and_pick_cheaper_forms(check):
    check(
        "types",
        """
        guard type_is(r0, $int) @1[]
        r2 = apply BINARY_OP(r0, $1, $0) @2[]
        guard type_is(r2, $int) @3[]
        r3 = apply BINARY_OP(r2, $2, $11) @4[]
        release(r2)
        guard type_is(r3, $float) @5[]
        return(r3)
        """,
        """
        guard type_is(r0, $int) @1[]
        r2 = apply int_add(r0, $1) @2[]
        r3 = apply int_truediv(r2, $2) @4[]
        forget(r2)
        return(r3)
        """,
    )


def test_types_cross_a_loop_and_are_proved_on_entry(check):
    check(
        "types",
        """
        jump -> b1
        b1:
        guard type_is(r0, $int) @1[]
        r2 = apply BINARY_OP(r0, $1, $0) @2[]
        r0 = move(r2)
        jump -> b1
        """,
        """
        guard type_is(r0, $int) @0[]
        jump -> b1
        b1:
        r2 = apply int_add(r0, $1) @2[]
        r0 = move quietly(r2)
        jump -> b1
        """,
    )


def test_folding_reaches_mortal_objects(check):
    check(
        "fold",
        """
        r2 = copy($pair)
        r3 = apply tuple_item(r2, $0) @1[]
        guard different(r3, k0) @2[]
        release(r2)
        return(r3)
        """,
        """
        r2 = copy($pair)
        guard still_valid() @1[]
        r3 = copy($point)
        release(r2)
        return(r3)
        """,
    )


def test_folding_leaves_what_raises_and_what_can_change(check):
    check(
        "fold",
        """
        guard type_is($point, $Point) @1[]
        r2 = apply int_floordiv($1, $0) @2[]
        return(r2)
        """,
    )


def test_a_borrowed_load_needs_no_release(check):
    check(
        "borrow",
        """
        r2 = copy($method)
        r3 = apply call_any(r2, r0) @1[r2, r0]
        release(r2)
        return(r3)
        """,
        """
        r3 = apply call_any($method, r0) @1[$method, r0]
        return(r3)
        """,
    )


def test_a_promoted_value_is_owned_across_an_escape(check):
    check(
        "borrow",
        """
        r2 = copy($method)
        r3 = apply call_any(r1) @1[r2]
        r4 = apply call_any(r2, r3) @2[r2, r3]
        release(r2)
        release(r3)
        return(r4)
        """,
    )


def test_a_guard_is_repeated_only_after_an_escape_or_a_store(check):
    check(
        "guards",
        """
        guard type_is(r0, $Point) @1[]
        guard different(r1, k0) @2[]
        guard type_is(r0, $Point) @3[]
        r2 = apply call_any(r1) @4[]
        guard type_is(r0, $Point) @5[]
        guard different(r1, k0) @6[]
        r1 = move quietly(r2)
        guard different(r1, k0) @7[]
        return(r0)
        """,
        """
        guard type_is(r0, $Point) @1[]
        guard different(r1, k0) @2[]
        r2 = apply call_any(r1) @4[]
        guard type_is(r0, $Point) @5[]
        r1 = move quietly(r2)
        guard different(r1, k0) @7[]
        return(r0)
        """,
    )


def test_dead_code_goes_unless_it_can_raise_or_an_exit_needs_it(check):
    check(
        "dead",
        """
        r2 = apply int_add(r0, $1) @1[]
        r3 = apply int_mul(r2, $2) @2[]
        forget(r2)
        forget(r3)
        r2 = apply int_add(r0, $2) @3[]
        r3 = apply int_floordiv(r0, r1) @4[r2]
        forget(r2)
        forget(r3)
        return(r0)
        """,
        """
        r2 = apply int_add(r0, $2) @3[]
        r3 = apply int_floordiv(r0, r1) @4[r2]
        forget(r2)
        forget(r3)
        return(r0)
        """,
    )
