"""Trees: printing, reducing and laying them out. Nothing here needs a target."""

import ast

import pytest

from fuzzvm.generate import library
from fuzzvm.generate.layout import PROBE, WARM, source
from fuzzvm.generate.operations import CONDITIONS, OPERATIONS, QUESTIONS
from fuzzvm.generate.printing import arity, lines, text
from fuzzvm.generate.reduction import reduce, without
from fuzzvm.generate.rewrites import GROUPS, HOMES, REGIONS
from fuzzvm.generate.syntax import tame
from fuzzvm.generate.tree import BRANCH, LOG, Node, Tree, assign, node, pruned, strands, tags

v1, v2, v3, v4, v5 = (Node(f"v{n}") for n in range(1, 6))
TREE = Tree(
    setup=(assign("v1", Node("7")), assign("v2", Node("[1, 2]"), "value:builtin/list")),
    round=(
        assign("v3", node("x - y", v1, node("len(x)", v2), tag="operation:arithmetic/x-y")),
        node(LOG, v3, node("x is None", v2, tag="question:none")),
        node("r = y\nfor t in x:\n    r = r + t", v2, v3, name="v4", tag="operation:iterate"),
        node(BRANCH, node("x < y", v3, v4)),
        assign("v5", node("(x, y)", v4, v1, tag="operation:display")),
        node(LOG, v5),
    ),
    schedule=(Node(WARM), node("x.append(3)", v2, tag="change:list.method"), Node(PROBE)),
)


def observed(tree):
    seen = []
    exec(source(tree), {"WARMUP": 2, "observe": seen.append})
    return seen


def test_a_tree_runs_its_round_once_for_each_row():
    assert observed(TREE) == [[5, False, (8, 7)] * 2, [4, False, (10, 7)] * 4]


def test_operands_get_parentheses_only_where_they_need_them():
    total = node("x + y", v1, Node("-1"))
    assert text(node("x * y", total, node("len(x)", total))) == "(v1 + (-1)) * len(v1 + (-1))"
    assert text(node("x.real", Node("1"))) == "(1).real"
    assert text(node('f"{x!r}"', v1)) == 'f"{v1!r}"'
    assert lines(Node("class r(...):", name="C1")) == ["class C1:", "    pass"]


def test_every_form_is_python():
    for operation in (*OPERATIONS, *QUESTIONS, *CONDITIONS):
        if not operation.form.startswith('t"'):
            operands = (v1, v2, v3)[: arity(operation.form)]
            ast.parse(text(node(operation.form, *operands, name="v4")))


def test_a_program_holds_only_the_helpers_that_it_uses():
    assert library.needed_by("x = Fuse().relay") == ["pending", "tick", "Fuse"]
    assert "def " not in source(TREE).replace("def hot", "")


@pytest.mark.parametrize("mark", REGIONS)
@pytest.mark.parametrize(("start", "end"), [(0, 1), (0, 3), (2, 6), (4, 5)])
def test_a_rewrite_of_some_statements_keeps_the_meaning(mark, start, end):
    region = Node(mark, body=TREE.round[start:end])
    tree = TREE._replace(round=(*TREE.round[:start], region, *TREE.round[end:]))
    assert observed(tree) == observed(TREE)
    assert source(tree) != source(TREE) or mark.startswith(("<comprehension", "<generator e"))


# The collector belongs to the process that runs the tests, and a head start adds empty rounds.
MARKS = [
    *(
        Node(f"<{g} {name}>")
        for g, (_, names) in GROUPS.items()
        for name in names
        if g not in ("collector", "start")
    ),
    *(Node(home, name="v1") for home in (*HOMES, "<cell>") if home != "<unbound>"),
    Node("<global>", name="v3"),
]


@pytest.mark.parametrize("mark", MARKS, ids=lambda mark: mark.form)
def test_a_rewrite_of_the_program_keeps_the_meaning(mark):
    tree = TREE._replace(rewrites=(mark,))
    assert observed(tree) == observed(TREE)
    assert source(tree) != source(TREE)


def test_reducing_leaves_only_what_is_needed():
    noisy = TREE._replace(
        round=(Node("<callee>", body=TREE.round, tag="region:callee"),),
        rewrites=(Node("<loop while>", tag="loop:rewritten/while"),),
    )
    tries = []

    def shows_the_longer_list(tree):
        tries.append(tree)
        try:
            seen = observed(tree)
        except AttributeError:
            return False
        return len(seen) == 2 and 4 in seen[1] and 5 in seen[0]

    smallest = reduce(noisy, shows_the_longer_list)
    assert {tag for tag in tags(smallest) if tag.startswith(("operation", "region", "loop"))} == {
        *("operation:arithmetic", "operation:arithmetic/x-y")
    }
    assert "change:list.method" in tags(smallest)
    assert len(smallest.round) == 2
    assert len(tries) == len(set(tries)) < 100


def test_reducing_finds_one_strand_among_many_in_a_few_tries():
    setup, round, rows = [], [], []
    for number in range(1, 40, 2):
        given, result = Node(f"v{number}"), Node(f"v{number + 1}")
        setup.append(assign(given.form, Node(str(number))))
        round += assign(result.form, node("-x", given)), node(LOG, result)
        rows.append(assign(given.form, Node("0.5")))
    assert strands(tuple(round))["v21"] == tuple(round[20:22])
    tree, tries = Tree(tuple(setup), tuple(round), (Node(PROBE, body=tuple(rows)),)), []

    def is_interesting(each):
        tries.append(each)
        return "-v21" in source(each) and -0.5 in observed(each)[0]

    assert observed(reduce(tree, is_interesting)) == [[-21, -0.5, -21]]
    assert len(tries) < 30


def test_taking_out_a_tag_takes_out_what_depends_on_it():
    assert observed(without(TREE, "question:none"))[0] == [5, (8, 7)] * 2
    assert observed(without(TREE, "operation:iterate"))[0] == [5, False] * 2
    assert observed(without(TREE, "operation:arithmetic"))[0] == [False] * 2
    assert without(TREE, "operation:other") == pruned(TREE)


@pytest.mark.parametrize(
    ("statement", "tamed"),
    [
        ("a.b[1] * c", ["r = x.a[x] + y"]),
        ("assert a", ["r = 0\nassert x"]),
        ("import os", []),
        ("while a: pass", []),
        ("a.b = c", []),
    ],
)
def test_hypothesmith_s_statements_become_forms_or_are_dropped(statement, tamed):
    assert tame(statement) == tamed
