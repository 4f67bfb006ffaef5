"""Programs as real interpreters grow them: that they behave, and that they find bugs."""

import random
from collections import Counter

import pytest

from fuzzvm.compare import same
from fuzzvm.generate.client import grow
from fuzzvm.generate.layout import ELSEWHERE, INTERRUPTED, source
from fuzzvm.generate.layout import WARM as WARM_RUN
from fuzzvm.generate.reduction import reduce, without
from fuzzvm.generate.requests import Aim, Request, numbered
from fuzzvm.generate.tree import LOG, Node, Tree, assign, node
from fuzzvm.targets import Abilities, Runner
from fuzzvm.targets.engines import COLD, EAGER_JIT, WARM
from fuzzvm.worker.protocol import Calls, Ending, Limits, Program

LIMITS = Limits(seconds=20)


def first(runner, count, seed=1):
    return grow(runner, [numbered(seed, index) for index in range(count)])


def run(runner, engines, programs, warmup=24):
    return runner.run_batch(engines, [Program(each.source, warmup) for each in programs], LIMITS)


@pytest.mark.parametrize(
    ("release", "count", "warmup"),
    [
        *((release, 300, 24) for release in ("3.11.17", "3.13.16", "3.14.8", "3.15.1")),
        ("3.15.1", 100, 0),
        ("3.15.1", 8, 20_000),
    ],
)
def test_programs_end_quietly(runner_for, release, count, warmup):
    """The sandbox takes no change back exactly, so a few end early with an error."""
    runner = runner_for(release)
    outcomes = [row[COLD] for row in run(runner, [COLD], first(runner, count), warmup)]
    assert {each.stdout + each.stderr for each in outcomes} == {b""}
    assert not [each.exception for each in outcomes if "SyntaxError" in (each.exception or "")]
    whole = [each for each in outcomes if each.ending is Ending.FINISHED and not each.exception]
    assert len(whole) >= 0.97 * count - 1
    assert all(each.observations for each in whole)


def test_a_program_sees_an_exception_that_is_left_handled(runner):
    [program] = first(runner, 1)
    leak = (
        "import ctypes\nctypes.pythonapi.PyErr_SetHandledException(ctypes.py_object(KeyError()))\n"
    )
    sources = program.source, leak + program.source
    rows = runner.run_batch([COLD], [Program(each, 2) for each in sources], LIMITS)
    assert [row[COLD].observations[-1] for row in rows] == ["None", "KeyError()"]


def test_the_generator_trips_over_no_program(runner):
    """This goes past the entry point, which would grow another program instead."""
    first(runner, 1)
    work = tuple((numbered(2, index), {}) for index in range(600))
    calls = Calls(work, Limits(confined=True), "fuzzvm.generate.growth", "grow")
    assert len({each.source for each in runner.call(calls)}) > 590


def test_a_program_depends_on_its_number_alone_and_observes_the_same_anywhere(runner):
    programs = first(runner, 300)
    before = run(runner, [COLD], programs)
    with Runner(runner.abilities) as other:
        again = grow(other, [numbered(1, index) for index in reversed(range(300))])[::-1]
        after = run(other, [COLD], programs[::-1])[::-1]
    assert [each.source for each in again] == [each.source for each in programs]
    for program, one, two in zip(programs, before, after, strict=True):
        assert same(one[COLD], two[COLD]), program.source


def test_a_tree_gives_its_source_and_programs_mix_all_kinds(runner):
    programs = first(runner, 1000)
    assert all(source(each.tree) == each.source for each in programs[:100])
    counts = Counter(tag for each in programs for tag in each.tags)
    kinds = (
        *("operation:branch", "operation:builtin_method", "operation:syntax", "question:none"),
        *("member:hook", "member:property", "base:builtin", "class:mro", "home:cell"),
        *("change:class.__bases__", "change:list.item", "change:running", "time:during"),
        *("trigger:finalizer", "trigger:elsewhere", "instrument:trace", "region:callee"),
        *("lines:rewritten", "question:alive", "ending:release", "ending:deep"),
        *("ending:end_of_the_stack", "similar:answering", "similar:other_items"),
        *("similar:borrowing", "similar:used_up", "ending:interruption"),
        *("similar:other_signature", "similar:sibling_method", "similar:stored_otherwise"),
        *("run:elsewhere", "operation:coroutine/finish(enter(x))"),
    )
    assert [kind for kind in kinds if not counts[kind]] == []


def test_whatever_is_taken_out_of_a_tree_it_can_still_be_printed(runner):
    rng = random.Random(1)

    def is_interesting(tree):
        assert "def hot(" in source(tree)
        return rng.random() < 0.3

    for program in first(runner, 400)[::4]:
        tree = program.tree
        reduce(tree, is_interesting)
        for tag in sorted(program.tags):
            is_interesting(without(tree, tag))


@pytest.mark.parametrize(("release", "has_it"), [("3.14.8", False), ("3.15.1", True)])
def test_a_type_that_a_release_adds_is_found_by_reflection(runner_for, release, has_it):
    runner = runner_for(release)
    first(runner, 1)
    ask = Calls(((),), Limits(confined=True), "fuzzvm.generate.reflection", "type_names")
    [names] = runner.call(ask)
    assert {"enumerate", "dict_keyiterator", "mappingproxy", "deque"} <= set(names)
    assert ("frozendict" in names) is has_it


def test_what_reflection_finds_does_not_depend_on_what_it_has_tried(runner):
    def partners(form):
        ask = Calls(((form, str),), Limits(confined=True), "fuzzvm.generate.reflection", "partners")
        return runner.call(ask)[0]

    first(runner, 1)
    assert partners("(x, Token.left)") == []
    assert partners("(x, setattr(Token, 'left', 0))") == [()]
    assert partners("[x, Token.left]") == []


@pytest.mark.parametrize(("mask", "is_heard"), [("", True), ("signal.SIGALRM", False)])
def test_a_long_run_shows_whether_it_can_be_interrupted(runner, mask, is_heard):
    blocking = Node(f"signal.pthread_sigmask(signal.SIG_BLOCK, [{mask}])")
    tree = tree_of(assign("v2", Node("1.5")), operation=node("x.hex()", Node("v2")))
    program = Program(source(tree._replace(schedule=(blocking, Node(INTERRUPTED)))), 1)
    for engine in COLD, EAGER_JIT:
        assert runner.run(engine, program, LIMITS).observations == (str(is_heard),)


def test_what_is_avoided_is_drawn_again(runner):
    requests = [numbered(1, index) for index in range(200)]
    tags = frozenset({"object:instance", "home:global"})

    def count(chance):
        return sum(tags <= each.tags for each in grow(runner, requests, {tags: chance}))

    assert 5 * count(1) < count(0)


def tree_of(*setup, operation):
    round = assign("v9", operation._replace(tag="operation:test")), node(LOG, Node("v9"))
    return Tree(setup, round, (), (Node("<global>", name="v2"),))


SETTING = tree_of(
    Node("class r(...):", (), (assign("a", Node("1")),), "C1"),
    assign("v2", node("x()", Node("C1"))),
    operation=node("x.a", Node("v2")),
)


@pytest.mark.parametrize(("member", "is_kept"), [("a", False), ("__hash__", True)])
def test_no_input_keeps_a_key_that_hashes_by_its_address(runner, member, is_kept):
    parent = tree_of(
        Node("class r(...):", (), (assign(member, Node("lambda p: 1")),), "C1"),
        assign("v2", node("x()", Node("C1"))),
        assign("v3", Node("{}")),
        operation=node("x.setdefault(y)", Node("v3"), Node("v2")),
    )
    programs = grow(runner, [Request(str(seed), 0, parent) for seed in range(10)])
    assert any("v3.setdefault(v2)" in each.source for each in programs) is is_kept


def test_mutants_and_splices_keep_most_of_their_parents(runner):
    donor = tree_of(assign("v2", Node("1.5")), operation=node("x.hex()", Node("v2")))
    spliced = grow(runner, [Request(str(seed), 0, SETTING, donor) for seed in range(20)])
    assert sum("v2.a" in each.source and ".hex()" in each.source for each in spliced) > 10
    assert len({each.source for each in spliced}) == 20


def test_an_aimed_change_shows_a_class_that_nothing_watches(runner_for):
    runner = runner_for("3.14.8")
    programs = grow(runner, [Request(str(n), 0, SETTING, aim=Aim("C1", "a")) for n in range(20)])
    rows = run(runner, [COLD, EAGER_JIT], programs)
    assert sum(not same(*row.values()) for row in rows) >= 5


@pytest.mark.parametrize(("maker", "is_shared"), [("rehomed", False), ("redefined", True)])
def test_only_a_function_that_is_defined_again_can_share_a_trace(runner_for, maker, is_shared):
    """3.13 guards a promoted global by the function's version."""
    other = node(f"{maker}(x, y)", Node("hot"), Node("{'v1': 2}"))
    schedule = Node(WARM_RUN), Node(ELSEWHERE, (other,))
    tree = Tree(
        (assign("v1", Node("1")),),
        (node(LOG, Node("v1")),),
        schedule,
        (Node("<global>", name="v1"),),
    )
    [row] = runner_for("3.13.16").run_batch([COLD, EAGER_JIT], [Program(source(tree), 100)], LIMITS)
    assert row[COLD].observations[-1] == "[2, 2, 2, 2]"
    assert same(*row.values()) is not is_shared


@pytest.mark.parametrize("engine", [WARM, EAGER_JIT])
def test_fresh_programs_find_bugs(runner, engine):
    reference = COLD if engine == WARM else WARM
    batches = (first(runner, 200, seed) for seed in range(20))
    assert any(
        not same(*row.values())
        for programs in batches
        for row in run(runner, [reference, engine], programs)
    )


def test_a_program_that_ends_the_generator_s_process_is_replaced(runner):
    fatal = tree_of(assign("v2", Node("0")), operation=node('__import__("os").abort()', Node("v2")))
    requests = [numbered(1, 0), Request("1", 0, fatal, aim=Aim("v2")), numbered(1, 1)]
    with Runner(Abilities(runner.target, {}, {})) as own:
        one, replaced, two = grow(own, requests)
    assert [one.source, two.source] == [each.source for each in first(runner, 2)]
    assert "abort" not in replaced.source


def test_growing_is_confined(runner, tmp_path):
    path = tmp_path / "written"
    writer = tree_of(
        assign("v2", Node(repr(str(path)))), operation=node('open(x, "w")', Node("v2"))
    )
    [program] = grow(runner, [Request("1", 0, writer, aim=Aim("v2"))])
    assert "open(" in program.source and not path.exists()
