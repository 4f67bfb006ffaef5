"""What holds of every generated program, whatever it is run on."""

import ast
import random
import re
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings

from fuzzvm.generate import VOCABULARIES, Generator, generate
from fuzzvm.generate.syntax import tame
from fuzzvm.strategies import programs

NEWEST = (3, 15)


@pytest.fixture(scope="module")
def scenarios():
    return [generate(random.Random(seed), NEWEST) for seed in range(3000)]


def test_a_seed_gives_the_same_program_under_any_hash_seed():
    script = (
        "import random; from fuzzvm.generate import generate\n"
        "for seed in range(200): print(generate(random.Random(seed), (3, 15)))"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env={"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second


def test_programs_are_small_and_distinct(scenarios):
    lengths = sorted(scenario.source.count("\n") for scenario in scenarios)
    assert lengths[len(lengths) // 2] <= 45
    assert len({scenario.source for scenario in scenarios}) > 0.99 * len(scenarios)


def test_programs_reach_nothing_outside_the_process(scenarios):
    harmless = "builtins collections functools gc marshal math operator sys types warnings weakref"
    for scenario in scenarios:
        imported = re.findall(r"^ *(?:import|from) (\w+)", scenario.source, re.MULTILINE)
        assert set(imported) <= {*harmless.split(), "_testcapi"}
        assert not re.search(r"\b(open|print|exec|eval|__import__|id)\b", scenario.source)


def test_every_entry_can_be_chosen_and_leaves_no_hole():
    """Catches an entry whose needs nothing gives, and a misspelt variable."""
    generator = Generator(
        {f"{v.name}:{e.name}": 1 for v in VOCABULARIES.values() for e in v.entries}
    )
    unseen = {f"{v.name}:{e.name}" for v in VOCABULARIES.values() if v.tagged for e in v.entries}
    # The entries for y are made by the same code as those for x, but y is never an object.
    unseen = {tag for tag in unseen if not tag.startswith("y_")}
    # These are drawn only for an aim, which the guide supplies.
    unseen = {tag for tag in unseen if not tag.startswith("breach:")}
    rng = random.Random(0)
    for number in range(15_000):
        # Ask for one unseen entry of each vocabulary: any that fits is taken.
        wanted = sorted(unseen)
        asked = (tag.split(":", 1) for tag in rng.sample(wanted, min(len(wanted), 8)))
        keep = {f"{vocabulary}#1": name for vocabulary, name in asked}
        scenario = generator.generate(rng, NEWEST if number % 4 else (3, 11), keep)
        assert "$" not in scenario.source
        unseen.difference_update(scenario.tags)
        if not unseen:
            break
    assert sorted(unseen) == []


def test_choices_alone_give_the_program_again(scenarios):
    generator = Generator()
    for scenario in scenarios[:300]:
        again = generator.generate(random.Random(-1), NEWEST, dict(scenario.choices))
        assert again == scenario


def test_reroll_changes_one_choice_and_keeps_the_earlier_ones(scenarios):
    generator = Generator()
    for scenario in scenarios[:200]:
        varied = generator.reroll(scenario.choices, ["control#1"], random.Random(1), NEWEST)
        before, after = dict(scenario.choices), dict(varied.choices)
        assert before["control#1"] != after["control#1"]
        position = list(before).index("control#1")
        assert varied.choices[:position] == scenario.choices[:position]


def test_weights_steer():
    generator = Generator({"operation:len": 1e9, "control:range": 0})
    for seed in range(100):
        tags = generator.generate(random.Random(seed), NEWEST).tags
        assert "operation:len" in tags
        assert "control:range" not in tags


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Generator({"operation:nonsense": 1}), "operation:nonsense"),
        (lambda: Generator({"operation:len": -1}), "not negative"),
        (lambda: generate(random.Random(0), (3, 10)), "3.11 or newer"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(programs((3, 11)))
def test_the_strategy_gives_programs_that_observe(source):
    calls = [node.func for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    assert any(isinstance(callee, ast.Name) and callee.id == "observe" for callee in calls)


@pytest.mark.parametrize(
    ("source", "tamed"),
    [
        ("open('file', 'w').write", ["r = p(q, p).a"]),
        ("9 ** 9 ** 9", ["r = p + (q + p)"]),
        ("a is b", ["r = p == q"]),
        ("while a: pass", []),
        ("import os", []),
        ("a.b = c", []),
        ("for a in b: return", []),
        ("not python at all", []),
    ],
)
def test_taming_leaves_only_safe_syntax(source, tamed):
    assert tame(source) == tamed
