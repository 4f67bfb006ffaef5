"""Guidance, on real interpreters."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from fuzzvm import InputError
from fuzzvm.campaign.folder import read_guide
from fuzzvm.campaign.guide import Guide, Order, Origin, State, merge_states
from fuzzvm.campaign.guide.programs import candidates
from fuzzvm.campaign.needs import Needs
from fuzzvm.campaign.search import Plan, search
from fuzzvm.campaign.trials import Trials
from fuzzvm.compare import Blame
from fuzzvm.generate.layout import PROBE, WARM, source
from fuzzvm.generate.tree import LOG, Node, Tree, assign, node
from fuzzvm.worker.protocol import Inquiry, Limits, Program

RELEASES = "3.13.16", "3.14.8", "3.15.1"

HOT = """\
import math
class Base:
    def method(self):
        return 1
class Leaf(Base):
    pass
LEAF = Leaf()
def hot(n, x):
    for i in range(n):
        r = LEAF.method() + math.floor(x * x)
    return r
observe(hot(WARMUP, 2))
"""


def reached(runner, engine, source, inquiry=Inquiry.REACH):
    return set(runner.run(engine, Program(source, 64, inquiry=inquiry), Limits()).reached.split())


@pytest.mark.parametrize("release", RELEASES)
def test_engines_tell_what_a_program_reached(runner_for, release):
    runner, changed = runner_for(release), HOT + "hot(2, 2.0)"
    assert "hit:BINARY_OP_MULTIPLY_INT" in reached(runner, "warm", HOT)
    assert "miss:BINARY_OP_MULTIPLY_INT" not in reached(runner, "warm", HOT)
    assert "miss:BINARY_OP_MULTIPLY_INT" in reached(runner, "warm", changed)
    guards = reached(runner, "vm-quick", changed) - reached(runner, "vm-quick", HOT)
    assert any(name.startswith("guard:BINARY_OP_MULTIPLY_INT.") for name in guards)

    features = reached(runner, "eager-jit", HOT)
    uops = {name for name in features if name.startswith("uop:")}
    assert {"program:compiled", "uop:_BINARY_OP_MULTIPLY_INT"} <= features
    assert any(name.startswith("sequence:_BINARY_OP_MULTIPLY_INT>") for name in features)
    assert uops < reached(runner, "eager-jit", "", Inquiry.CATALOGUE)
    assert reached(runner, "eager-jit", "observe(1)") == set()


@pytest.mark.parametrize("release", RELEASES)
def test_the_vm_names_its_assumptions_but_only_the_programs_own_objects(runner_for, release):
    program = Program(HOT, 64, inquiry=Inquiry.ASSUMPTIONS)
    assumptions = set(runner_for(release).run("vm-jit", program, Limits()).assumptions)
    assert {
        ("entry", "globals()", "LEAF"),
        ("class", "Leaf", "method"),
        ("class", "Base", "method"),
        ("function", "vars(Base)['method']", ""),
    } <= assumptions
    assert not [subject for _, subject, _ in assumptions if "math" in subject]


def reading(number, *members, bases=(), afterwards=()):
    """The setup and the round that read an attribute of an instance of a new class."""
    cls, instance, result = (f"{letter}{number}{n}" for n, letter in enumerate("Cvv"))
    setup = (
        Node("class r(...):", bases, members, cls),
        assign(instance, node("x(...)", Node(cls), *[Node('"m"')] * len(bases))),
        *(each._replace(operands=(Node(instance),)) for each in afterwards),
    )
    step = assign(result, node("x.a", Node(instance), tag=f"operation:attribute/{number}"))
    return setup, (Node("<catch>", (), (step,), result), node(LOG, Node(result)))


def test_each_of_two_bugs_in_one_program_is_reduced_to_what_it_needs(runner, monkeypatch):
    monkeypatch.setattr("fuzzvm.campaign.trials._LIMITS", Limits())  # on a slow machine too
    monkeypatch.setattr("fuzzvm.targets.runner._SHORTEST_LIMIT", 60)
    getter = assign("a", Node("property(lambda p: p.missing)"), "member:property")
    raising = Node("def r(self):", (), (Node("raise AttributeError", tag="body:raise"),), "a")
    parts = [
        reading(1, assign("a", Node("1"), "member:value")),
        reading(2, raising, assign("a", Node("property(a)"), "member:wrapped")),
        reading(
            3,
            getter,
            bases=(Node("types.ModuleType", tag="base:module"),),
            afterwards=[Node('vars(x)["a"] = 1', tag="member:in_dict")],
        ),
    ]
    rewrites = Node("<loop while>", tag="loop:while"), Node("<errors in_full>", tag="errors:full")
    setup, round = (sum(each, ()) for each in zip(*parts, strict=True))
    tree = Tree(setup, round, (Node(WARM), Node(PROBE)), rewrites)
    trials = Trials(runner, Blame.SPECIALIZER, ("cold", "warm"), 24)
    found = [*trials.needs(tree, [])]
    assert sorted(needs.details for needs, _ in found) == [
        ["base:module", "member:in_dict", "member:property", "operation:attribute/3"],
        ["body:raise", "errors:full", "member:wrapped", "operation:attribute/2"],
    ]
    assert all(2 * len(source(small)) < len(source(tree)) for _, small in found)
    assert [*trials.needs(Tree(*parts[0], (Node(WARM),)), [])] == []
    explained = [*trials.needs(tree, [found[0][0]])]
    assert sorted(needs.details for needs, _ in explained) == sorted(n.details for n, _ in found)


def test_a_suspect_is_not_reduced_to_the_damage_that_it_left_in_a_fork(runner):
    shared = "vars(__import__('os'))"
    switch = "__import__('sys')._jit.is_enabled()"  # on which the engines differ for certain
    damage = Node(f"{shared}['left'] = {switch}", tag="operation:damage")
    reading = node(LOG, Node(f"{shared}.get('left')", tag="operation:read"))
    tree = Tree((), (damage, reading), (Node(WARM),))
    [(needs, _)] = Trials(runner, Blame.JIT, ("warm", "jit"), 24).needs(tree, [])
    assert needs.details == ["operation:damage", "operation:read"]


def test_naming_assumptions_does_not_call_the_program(runner):
    source = (
        "class Meta(type):\n    def __eq__(cls, other):\n        print('asked')\n"
        "class Odd(metaclass=Meta):\n    pass\nodd = Odd()\nfor _ in range(WARMUP):\n    odd"
    )
    outcome = runner.run("vm-jit", Program(source, 100, inquiry=Inquiry.ASSUMPTIONS), Limits())
    assert (outcome.stdout, outcome.exception) == (b"", None)


def test_tags_are_avoided_as_far_as_they_show_a_known_bug(runner):
    plan = Plan(runner.abilities, ("cold", "warm"), 1, Limits())
    common, harmless = frozenset({"object:instance"}), frozenset({"home:global"})
    guide = Guide(plan)
    batch = search(runner, plan, Order(range(100), avoided={common: 0, harmless: 0}))
    assert min(batch.feedback.runs[common], batch.feedback.runs[harmless]) > 20
    batch.feedback.hits = batch.feedback.runs.copy()
    batch.feedback.hits[harmless] = 0
    guide.learn(batch)
    avoided = guide.order(range(100, 200), [Needs("jit", common), Needs("jit", harmless)]).avoided
    assert avoided[common] > 0.95 and avoided[harmless] < 0.5


def drive(runner, plan, guide, batches, size=52):
    made = []
    for start in range(0, size * batches, size):
        made.append(search(runner, plan, guide.order(range(start, start + size))))
        guide.learn(made[-1])
    return made


def test_a_campaign_builds_on_what_it_has_learned(runner_for):
    runner = runner_for("3.15.1")
    plan = Plan(runner.abilities, ("cold", "warm", "vm-jit"), 1, Limits(), minimize=False)
    guide = Guide(plan)
    coverage = drive(runner, plan, guide, 5)[-1].coverage
    assert {"novel", "rare", "spliced", "aimed", "fresh"} <= coverage.of("origin").keys()
    assert coverage.never_reached("guard") and coverage.of("hit")["FOR_ITER_RANGE"]
    assert coverage.of("uop") == {}

    state = State.from_json(json.loads(json.dumps(guide.state().as_json())))
    assert merge_states([state, state]) == state == guide.state()
    resumed = Guide(plan, state).order(range(50))
    assert Origin.RARE in {each.origin for each in resumed.ancestries}
    assert Guide(replace(plan, guided=False), state).order(range(50)) == Order(
        range(50), is_first=True
    )


def test_a_seed_gives_the_same_programs_in_whatever_order_batches_end(runner_for):
    """Both guides learn from the same runs, since a crash or a hang can come and go."""
    runner = runner_for("3.15.1")
    plan = Plan(runner.abilities, ("cold", "warm"), 2, Limits(), minimize=False)
    batches, guide = drive(runner, plan, Guide(plan), 8), Guide(plan)
    for pair in zip(batches[::2], batches[1::2], strict=True):
        for batch in pair:
            made = candidates(runner, guide.order(batch.indices), plan.seed, ())
            assert tuple(each.source for each in made) == batch.sources
        for batch in reversed(pair):
            guide.learn(batch)
    assert Origin.NOVEL in {each.origin for each in made}


@pytest.mark.parametrize(
    "state",
    [
        {"sequences": ["one"]},
        {"sequences": 1},
        {"reached": {"hit:A": 1e999}},
        {"reached": {"hit:A": -1}},
        {"parents": {"hit:A": [[[5]]]}},
        {"parents": {"hit:A": ["ab"]}},
        [],
    ],
    ids=str,
)
def test_a_damaged_state_is_named(write, state):
    path = write(json.dumps({"format": 1, "state": state}), "guide.json")
    with pytest.raises(InputError, match=r"guide\.json is damaged"):
        read_guide(path.parent)


def test_the_state_of_the_first_generator_keeps_its_counts(runner):
    state = read_guide(Path(__file__).parent.parent / "fixtures" / "0.1.0" / "campaign")
    assert state.unused.keys() == {"pairs", "holders", "cores"}
    guide = Guide(Plan(runner.abilities, ("cold", "warm"), 1, Limits()), state)
    assert {each.origin for each in candidates(runner, guide.order(range(8)), 1, ())} == {"fresh"}
    assert guide.state() == State(reached=state.reached) != State()


def test_a_parent_with_forms_that_are_gone_does_no_harm(runner):
    parent = [[["r = gone(", [], [], "v1"]], [["<gone>"], ["x.gone", [["v1"]], [], "v2"]]]
    state = State.from_json({"parents": {"hit:A": parent}})
    guide = Guide(Plan(runner.abilities, ("cold", "warm"), 1, Limits()), state)
    made = candidates(runner, guide.order(range(40)), 1, ())
    assert Origin.RARE in {each.origin for each in made}
    assert not [each for each in made if "gone" in each.source]


def test_the_vm_runs_a_few_programs_and_cpython_all(runner):
    plan = Plan(runner.abilities, ("cold", "warm", "vm-plain"), 1, Limits())
    batch = search(runner, plan, Order(range(50, 100)))
    assert (batch.engines["warm"], batch.engines["vm-plain"]) == (50, 2)
    assert (batch.coverage.without_vm, len(batch.sources)) == (48, 50)
    assert set(batch.feedback.compared) >= {"hit:FOR_ITER_LIST"}
