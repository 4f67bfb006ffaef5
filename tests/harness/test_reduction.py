"""The reducer and its passes, under predicates that run nothing."""

import ast
import textwrap

import pytest

from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce.forms import forms
from fuzzvm.reduce.handlers import without_stored_error
from fuzzvm.reduce.passes import COARSE, FINE, Reducer, generic, idioms, inlining, values
from fuzzvm.targets import resolve


@pytest.fixture(scope="module")
def parser():
    with Parser(resolve("3.15.1")) as parser:
        yield parser


def started(parser, source, holds):
    reducer = Reducer(parser, textwrap.dedent(source), holds)
    assert reducer.normalize()
    return reducer


@pytest.mark.parametrize(
    ("propose", "before", "after"),
    [
        (generic.drop_unused_definitions, "import a\ndef f(): g\ndef g(): 0\nb = 1\nb", "b = 1\nb"),
        (generic.drop_clusters, "a = 1\nb = 2\nb + 1\nprint(a)", "a = 1\nprint(a)"),
        (generic.unwrap_blocks, "try: a\nexcept E: b\nfinally: c", "a\nc"),
        (generic.drop_elements, "f(a, k={1: 2, **b})", "f(a, k={1: 2})"),
        (generic.hoist_expressions, "x = f([a + 1])", "x = a + 1"),
        (inlining.unwrap_exec, "exec('a = 1\\nb = a')", "a = 1\nb = a"),
        (inlining.drop_parameters, "def f(a, b=2): a + b\nf(1)", "def f(a): a + 2\nf(1)"),
        (inlining.inline_functions, "def f(a):\n b = a\n return b\nc = f(1)", "b = 1\nc = b"),
        (inlining.inline_variables, "a = 1\na = a + 2\nf(a)", "a = 1 + 2\nf(a)"),
        (inlining.keep_last_results, "r = []\nr.append(a)\nf(r[-4:])", "r = a\nf(r)"),
        (inlining.unroll_loops, "for a in [1, 2]: f(a)", "f(2)"),
        (inlining.merge_classes, "class A: x\nclass B(A): y\nB()", "class A: x; y\nA()"),
        (values.simplify_loops, "while i < n: f(i); i += 1", "for i in range(n): f(i)"),
        (
            inlining.inline_functions,
            "def f(a, b=2, **c): return g(a, b, c)\nf(0, k=1)\nf(3, b=4)",
            "g(0, 2, {'k': 1})\ng(3, 4, {})",
        ),
        (inlining.merge_variables, "a = 1\nb = a\nb = b + a", "a = 1\na = a + a"),
        (inlining.lift_methods, "class A:\n def m(self, a): a\nA().m(1)", "def m(a): a\nm(1)"),
        (inlining.unroll_comprehensions, "[f(a) for a in (1, 2)]", "[f(2)]"),
        (idioms.spread_displays, "f(*(a, b), c)", "f(a, b, c)"),
        (idioms.spread_displays, "a, b = 1, 2", "b = 2"),
        (idioms.pick_items, "f((0, a)[i & 1])", "f(a)"),
        (idioms.forward_stores, "x[:] = (f, 2)\nx[0](x[1])", "f(2)"),
        (idioms.forward_stores, "x.a[1] = f\nx.a[1]()", "f()"),
        (idioms.spell_out_names, "vars(m).update({'v': x}, w=y)", "m.v = x"),
        (idioms.spell_out_names, "globals()['a'] = 1", "a = 1"),
        (idioms.spell_out_names, "setattr(a, 'b', 1)", "a.b = 1"),
        (
            generic.with_orphans(idioms.delete_by_name),
            "k = 0\na = b = c = 1\nfor n in globals().keys() - k: del globals()[n]\nf(c)",
            "a = b = c = 1\ndel a, b\nf(c)",
        ),
        (
            idioms.define_in_place,
            "def f(self): 0\nclass A: a = property(f)",
            "class A:\n @property\n def a(self): 0",
        ),
        (
            generic.with_orphans(idioms.drop_async),
            "import asyncio\nasync def f():\n async for a in b: await g(a)\nasyncio.run(f())",
            "def f():\n for a in b: g(a)\nf()",
        ),
        (idioms.assert_plainly, "case.assertEqual(a, 1, 'why')", "assert a == 1"),
        (idioms.merge_imports, "import b\nx\nimport a", "import a, b\nx"),
        (
            generic.with_orphans(values.simplify_loops),
            "n = 9\ndef f(): yield n\nfor i in f(): g(i)",
            "for i in range(100): g(i)",
        ),
        (values.round_counts, "f(4321, 4321)", "f(10000, 10000)"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_pass_proposes(parser, propose, before, after):
    tree = parser.parse(before)
    texts = filter(None, (parser.unparse(tree, edit) for edit in propose(tree)))
    assert ast.dump(ast.parse(after)) in [ast.dump(ast.parse(text)) for text in texts]


def test_syntax_that_is_newer_than_the_harness(parser):
    source = """
        lazy import json
        type Pair[T = int] = tuple[T, T]
        def greet[T](name: T):
            try:
                return [*each for each in [t"{name.title()!r} {json}"]]
            except KeyError, TypeError:
                pass
    """
    reducer = started(parser, source, lambda text: "[*" in text and "t'{" in text)
    reducer.run([*COARSE, *FINE])
    assert reducer.source.count("\n") <= 2
    assert "title" not in reducer.source


def test_names_become_plain_and_the_program_does_the_same(parser):
    source = """
        import math as maths
        class Circle:
            sides = 0
            def area(self, radius): return maths.pi * radius**2
        def measure(shape, scale):
            global total
            total = shape.area(scale) + shape.sides
        measure(Circle(), scale=2)
        result = total
    """
    reducer = started(parser, source, lambda _: True)
    names = values.plain_names(reducer.tree)
    assert names == {"Circle": "A", "radius": "x", "measure": "f", "shape": "y", "total": "z"}
    assert reducer.attempt(values.rename(reducer.tree, names), shrinking=False)
    exec(reducer.source, namespace := {})
    assert round(namespace["result"]) == 13


@pytest.mark.parametrize(
    "piece",
    [
        "é = (\n        é + 1\n    )",
        "a = 1; b = 2",
        "for c in d: e",
        "if (f and\n        g):\n        pass",
    ],
)
def test_layout_that_matters_is_kept_and_the_rest_is_reduced(parser, piece):
    source = f"def h(unused):\n    x = [1,\n 2]  # gone\n    {piece}\n    y = [3,\n 4]\nprint(0)\n"
    reducer = started(parser, source, lambda text: piece in text and "def" in text and "4]" in text)
    reducer.run([*COARSE, *FINE])
    assert reducer.source == f"def h():\n    {piece}\n    [4]\n"


def test_a_refused_value_is_tried_again_once_its_reader_has_changed(parser):
    reducer = started(parser, "a = (b,)\nf(a[0])", lambda text: "a = b\nf(a[0])" not in text)
    assert not reducer.attempt({(value := reducer.tree.body[0].value): value.elts[0]})
    assert reducer.attempt({(item := reducer.tree.body[1].value.args[0]): item.value})
    assert reducer.attempt({(value := reducer.tree.body[0].value): value.elts[0]})


STORED = "try:\n    {}\nexcept Exception as e:\n    r = e\nassert {}, r\n"


def test_an_error_that_is_only_stored():
    def shorter(body, claim, tail=""):
        return [*without_stored_error(STORED.format(body, claim) + tail, claim)]

    assert shorter("r = f()", "r == 1") == [("f()\n", "")]
    checked = "try:\n    f()\nexcept Exception as e:\n    assert e.name == 'r', e\n"
    assert shorter("f()", "r.name == 'r'") == [(checked, "e.name == 'r'")]
    assert shorter("r = f()", "r == 1", "g(r)\n") == []


def test_a_long_block_that_stores_no_error_is_passed_over():
    text = "try:\n" + "        f()\n" * 200 + "finally:\n    pass\nassert r\n"
    assert [*without_stored_error(text, "r")] == []


def test_other_heap_layouts_are_tried_before_the_long_form(parser):
    *short, long = forms(parser, "observe(f())\n", "observations")
    assert "def make_snapshot" in long
    assert all(len(form.splitlines()) <= 5 for form in short)
    assert len({form.partition("\n")[0] for form in short if form.startswith("ballast")}) == 2


def test_where_comments_matter_lines_are_dropped(parser):
    reducer = Reducer(parser, "a = 1\nb = 2  # this\nc = 3\n", lambda text: "# this" in text)
    assert not reducer.normalize()
    reducer.drop_lines()
    assert reducer.source.strip() == "b = 2  # this"
