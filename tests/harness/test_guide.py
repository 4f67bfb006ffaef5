"""Guidance, on real interpreters."""

import json
import random
from dataclasses import replace

import pytest

from fuzzvm import InputError
from fuzzvm.campaign.folder import read_guide
from fuzzvm.campaign.guide import Guide, Order, Origin, State, merge_states
from fuzzvm.campaign.guide.cores import Comparison, Core, Record, find_core
from fuzzvm.campaign.guide.orders import Recipe
from fuzzvm.campaign.guide.programs import candidates
from fuzzvm.campaign.search import Plan, search
from fuzzvm.compare import Blame
from fuzzvm.generate import VOCABULARIES, Aim, Generator
from fuzzvm.worker.protocol import Inquiry, Limits, Program

GENERATOR = Generator()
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
    assert any(name.startswith("pair:_BINARY_OP_MULTIPLY_INT>") for name in features)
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


def test_every_breach_is_valid_and_each_sort_can_change_the_answer(runner_for):
    aims = [
        Aim("entry", "globals()", "GX"),
        *(Aim("class", "A", "a"), Aim("instance", "X", "a")),
        *(Aim("function", "impl"), Aim("wrapper", "M")),
    ]
    keep = {"x_source#1": "global", "member#1": "property", "body#1": "constant"}
    scenarios = {}
    for breach in VOCABULARIES["breach"].by_name:
        for aim in aims:
            made = GENERATOR.plain((3, 15), {**keep, "change#1": aim.name, "breach#1": breach})
            scenarios[dict(made.choices)["breach#1"]] = made
    assert scenarios.keys() == VOCABULARIES["breach"].by_name.keys()
    programs = [Program(each.source, 4) for each in scenarios.values()]
    outcomes = [row["cold"] for row in runner_for("3.15.1").run_batch(["cold"], programs, Limits())]
    assert [each.exception for each in outcomes] == [None] * len(programs)
    effective = {
        Aim.named(dict(scenario.choices)["change#1"]).sort
        for scenario, outcome in zip(scenarios.values(), outcomes, strict=True)
        if len(set(outcome.observations)) > 1
    }
    assert effective == {aim.sort for aim in aims}


def test_suspects_with_one_cause_come_down_to_one_core(runner_for, monkeypatch):
    monkeypatch.setattr("fuzzvm.campaign.guide.cores._SECONDS", 60)  # on a slow machine too
    monkeypatch.setattr("fuzzvm.targets.runner._SHORTEST_LIMIT", 60)
    runner = runner_for("3.15.1")
    comparison = Comparison(runner, Blame.SPECIALIZER, ("cold", "warm"), 64)
    essence = {"member#1": "property", "change#1": "wrapper_reinitialized"}
    noises = [
        {"control#1": "while", "x_source#1": "list_item", "size#1": "deep_stack"},
        {"layout#1": "slots", "home#1": "base", "handler#1": "finally", "use#1": "type"},
    ]
    for noise in noises:
        scenario = GENERATOR.plain((3, 15), essence | noise)
        core, plainest = find_core(comparison, scenario)
        assert core.signature.split()[2:] == [
            *("operation:load_attr", "member:property", "change:wrapper_reinitialized")
        ]
        assert core.picks <= set(scenario.choices)
        assert len(plainest.source) < len(scenario.source)
    assert find_core(comparison, GENERATOR.plain((3, 15), {"change#1": "none"})) is None


def test_a_core_that_always_shows_its_bug_is_avoided(runner_for):
    core = Core(frozenset({("operation#1", "load_attr")}), "jit result", "jit result")

    def count(record):
        order = Order(range(400), records={core.anchor: (record,)})
        made = candidates(runner_for("3.15.1"), order, 1, ())
        return sum(core.picks <= set(each.scenario.choices) for each in made)

    assert 5 * count(Record(core, runs=100, hits=100)) < count(Record(core, runs=100, hits=1))


def drive(runner, plan, guide, batches):
    made = []
    for start in range(0, 25 * batches, 25):
        made.append(search(runner, plan, guide.order(range(start, start + 25))))
        guide.learn(made[-1])
    return made


def test_a_campaign_builds_on_what_it_has_learned(runner_for):
    runner = runner_for("3.15.1")
    plan = Plan(runner.abilities, ("warm", "vm-jit"), 1, Limits(), minimize=False)
    guide = Guide(plan)
    coverage = drive(runner, plan, guide, 7)[-1].coverage
    assert {"novel", "rare", "inquiry", "aimed", "fresh"} <= coverage.of("origin").keys()
    assert coverage.never_reached("guard") and coverage.of("hit")["FOR_ITER_RANGE"]
    assert coverage.of("uop") == {}

    state = State.from_json(json.loads(json.dumps(guide.state().as_json())))
    assert merge_states([state, state]) == state == guide.state()
    resumed = Guide(plan, state).order(range(50))
    assert Origin.RARE in {recipe.origin for recipe in resumed.recipes}
    assert Guide(replace(plan, guided=False), state).order(range(50)) == Order(range(50))


def test_a_seed_gives_the_same_programs_in_whatever_order_batches_end(runner_for):
    """Both guides learn from the same runs, since a crash or a hang can come and go."""
    runner = runner_for("3.15.1")
    plan = Plan(runner.abilities, ("cold", "warm"), 2, Limits(), minimize=False)
    batches, guide = drive(runner, plan, Guide(plan), 8), Guide(plan)
    for pair in zip(batches[::2], batches[1::2], strict=True):
        for batch in pair:
            made = candidates(runner, guide.order(batch.indices), plan.seed, ())
            assert tuple(each.scenario.source for each in made) == batch.sources
        for batch in reversed(pair):
            guide.learn(batch)
    assert Origin.NOVEL in {each.origin for each in made}


@pytest.mark.parametrize(
    "state",
    [
        {"pairs": [1]},
        {"pairs": "pair"},
        {"reached": {"hit:A": 1e999}},
        {"reached": {"hit:A": -1}},
        {"holders": {"hit:A": [["change#1", 5]]}},
        {"holders": {"hit:A": ["ab"]}},
        {"cores": [[[["a", "b"]], None, 3]]},
        {"cores": [[[["a", "b"]]]]},
        [],
    ],
    ids=str,
)
def test_a_damaged_state_is_named(write, state):
    path = write(json.dumps({"format": 1, "state": state}), "guide.json")
    with pytest.raises(InputError, match=r"guide\.json is damaged"):
        read_guide(path.parent)


def test_the_state_of_another_generator_does_no_harm(runner):
    gone = [["operation#1", "gone"], ["gone#1", "gone"], ["control#9", "while"]]
    holders = {"hit:A": [], "hit:B": gone, "hit:C": [["change#1", "none"]]}
    for change in ("gone", "aimed", "aimed gone X a", "aimed class A a b", "aimed class $gone a"):
        holders[f"hit:{change}"] = [*gone, ["change#1", change]]
    state = State.from_json({"holders": holders, "cores": [[[], "", ""], [gone, "jit", "jit"]]})
    guide = Guide(Plan(runner.abilities, ("cold", "warm"), 1, Limits()), state)
    made = candidates(runner, guide.order(range(200)), 1, ())
    assert {each.origin for each in made} == {Origin.RARE, Origin.FRESH}


def test_scouts_find_suspects_but_are_not_counted_as_programs(runner_for):
    runner = runner_for("3.15.1")
    plan = Plan(runner.abilities, ("cold", "warm", "vm-plain"), 1, Limits())
    assert len(Guide(plan).order(range(2)).scouts) == 10
    assert not Guide(replace(plan, engines=("cold", "warm"))).order(range(2)).scouts

    buggy = GENERATOR.plain((3, 15), {"member#1": "property", "change#1": "wrapper_reinitialized"})
    healthy = GENERATOR.plain((3, 15), {"change#1": "none"})
    recipes = [(Recipe(Origin.FRESH, each.choices),) for each in (healthy, buggy)]
    batch = search(runner, plan, Order(range(1), recipes[0], scouts=recipes[1]))
    assert (batch.engines, batch.coverage.scouts) == (dict.fromkeys(plan.engines, 1), 1)
    assert [suspect.blame for suspect in batch.suspects] == ["specializer"]


def test_no_aim_can_hit_code_that_runs_when_tiers_may_differ():
    keep = {"ambience#1": "collection_always_due", "observation#1": "class_lifetime"}
    assert "gc." in GENERATOR.plain((3, 15), keep).source
    aimed = {**keep, "change#1": Aim("entry", "globals()", "set").name}
    assert "gc." not in GENERATOR.plain((3, 15), aimed).source


def test_an_aim_fits_any_scenario():
    for seed, subject in enumerate(["X", "Y", "Y2", "A", "B", "M", "impl", "Derived"] * 25):
        keep = {"change#1": Aim("instance", subject, "a").name}
        source = GENERATOR.generate(random.Random(seed), (3, 11), keep).source
        compile(source, "<scenario>", "exec")
