"""Scripts as seeds of a campaign, and the scenarios that are lifted from them."""

from dataclasses import replace

import pytest

from fuzzvm import InputError
from fuzzvm.campaign import Plan, planning, read_campaign
from fuzzvm.campaign.seeds import MAX_BYTES
from fuzzvm.compare.cases import mismatch_in
from fuzzvm.generate import printing
from fuzzvm.worker.protocol import Limits, Program

PAST_THE_SWEEP = 10**9
HEALTHY = """\
class Shape:
    def area(self):
        return 2
square = Shape()
def total(n):
    result = 0
    for _ in range(n):
        result += square.area()
    return result
assert total(50000) == 100000
print(total(10))
"""


@pytest.fixture
def seeded(runner_for, plan_for, write, tmp_path):
    """Return the plan with the seeds in `seeds/`, and this source. Its `notes` are what is said."""

    def seeded(source=None, release="3.15.1", engines=("cold", "warm"), folder="seeds"):
        if source:
            write(source, "seeds/seed.py")
        plan, runner = plan_for(release, engines), runner_for(release)
        return planning.seeded(runner, plan, (), [tmp_path / folder], seeded.notes.append)

    seeded.notes = []
    return seeded


def programs_of_seeds(plan, count):
    """Yield the cases of each of the first so many programs that comes from a seed."""
    programs = (plan.programs.cases(1, index, PAST_THE_SWEEP) for index in range(count))
    return (cases for cases in programs if cases and cases[0].seed.name)


def any_differs(player, cases):
    return any(map(mismatch_in, player.play(cases), cases))


def observed(runner, plan, case):
    program = Program(printing.program(case, plan.timing), 2)
    return " ".join(runner.run("cold", program, Limits()).observations)


@pytest.mark.slow
def test_the_cases_of_a_healthy_script_find_a_bug(seeded, runner_for):
    plan = seeded(HEALTHY, "3.14.8", ("cold", "jit"))
    player = plan.player(runner_for("3.14.8"))
    assert not any_differs(player, plan.seeds)
    assert any(any_differs(player, cases) for cases in programs_of_seeds(plan, 100))


def test_a_run_says_which_seeds_it_used_and_what_they_reached(cli, write, tmp_path):
    write(HEALTHY, "seeds/shapes.py")
    write("x = (", "seeds/broken.py")
    options = "--target=3.15.1", "--engines=cold,warm", "--no-corpus", "--no-minimize", "--jobs=1"
    ran = cli("fuzz", *options, "--seeds=seeds", "--count=5", "--keep-programs=kept", "--json")
    seeds = ran.records[-1]["seeds"]
    assert [*seeds] == ["seeds/shapes.py"] and "seeds/broken.py skipped" in ran.err
    assert {"BINARY_OP_ADD_INT", "CALL_PY_EXACT_ARGS"} <= {*seeds["seeds/shapes.py"]}
    assert read_campaign(tmp_path / "fuzzvm-out").runs[0].seeds.keys() == seeds.keys()
    assert any("square.area()" in path.read_text() for path in tmp_path.glob("kept/*.py"))


def test_seeds_may_have_syntax_that_only_the_target_knows(seeded, runner_for, tmp_path):
    assert seeded("lazy import json\nprint(json.dumps(1 + 2))").seeds
    older = runner_for("3.14.8")
    plan = Plan(older.abilities, ("cold", "warm"), 1, Limits())
    with pytest.raises(InputError, match="holds no"):
        planning.seeded(older, plan, (), [tmp_path / "seeds"], seeded.notes.append)
    assert "does not compile on Python 3.14.8" in seeded.notes[-1]


def test_a_seed_may_postpone_its_annotations(seeded, runner):
    plan = seeded(
        "from __future__ import annotations\n"
        "def f(x: Later) -> list[Later]: pass\n"
        "observe(f.__annotations__)\n"
    )
    assert "{'x': 'Later', 'return': 'list[Later]'}" in observed(runner, plan, plan.seeds[0])


def test_a_target_that_never_specializes_has_seeds_too(runner, plan_for, write):
    plan = replace(plan_for(), engines=("cold", "vm-plain"))
    assert planning.seeded(runner, plan, (), [write(HEALTHY)], print).seeds


def test_no_case_of_a_seed_shows_what_tiers_may_differ_in(seeded, runner):
    counting = (
        "def f(n):\n    try:\n        return f(n + 1)\n    except Exception:\n        return n\n"
    )
    plan = seeded(counting + "print(f(0))")
    assert not any_differs(plan.player(runner), next(programs_of_seeds(plan, 9)))


def test_seeds_are_decoded_as_python_does_and_the_unusable_are_named(
    seeded, write, tmp_path, runner
):
    write(b"\xef\xbb\xbfa = 'first'\r\nprint(a)\r\n", "seeds/a.py")
    write(b"# coding: latin-1\nprint(ord('\xe9'))\n", "seeds/b/b.py")
    bad = {"d": b"\0\1", "e": b"#" * (MAX_BYTES + 1), "f": b"\n\n'\xff'", "g": b"# coding: hex"}
    bad |= {"i": b"x = (", "j": b"import sibling\nprint(1)", "k": b"while True: pass"}
    bad |= {"m": b"import os; print(os.urandom(8).hex()[:12])", "n": b"a = 1"}
    for name, content in bad.items():
        write(content, f"seeds/{name}.py")
    (tmp_path / "seeds/h.py").symlink_to("nowhere")
    plan = seeded()
    first, second = (observed(runner, plan, each) for each in plan.seeds)
    assert "'first'" in first and "233" in second
    skipped = sorted(seeded.notes)
    assert [line.partition(".py skipped: ")[0][-1] for line in skipped] == [*"defghijkmn"]
    reasons = "not compile on Python 3.15.1", "import", "time limit", "deterministic", "any work"
    assert all(reason in line for reason, line in zip(reasons, skipped[5:], strict=True))

    (tmp_path / "empty").mkdir()
    for name, message in ("empty", "holds no"), ("missing", "no such folder"):
        with pytest.raises(InputError, match=message):
            seeded(folder=name)


def test_test_functions_that_run_alone_are_seeds(seeded, write, runner):
    write(
        """
        import gc, time, unittest
        LIMIT = 3
        class Tests(unittest.TestCase):
            def test_alone(self):
                self.assertEqual(LIMIT + len(gc.get_threshold()), 6)
                with self.assertRaises(KeyError):
                    {}[0]
            def test_needs_its_class(self):
                self.assertEqual(self.helper(), 77)
            def helper(self):
                return 70 + 7
        def test_needs_a_fixture(tmp_path):
            pass
        """,
        "seeds/test_some.py",
    )
    plan = seeded()
    assert sorted(name.partition("::")[2] for name in plan.seeds_reached) == [
        "test_alone",
        "test_needs_its_class",
    ]
    seen = " ".join(observed(runner, plan, each) for each in plan.seeds)
    assert "6, 6" in seen and "KeyError" in seen and "77, 77" in seen


def test_a_setting_of_the_interpreter_gets_no_other_values(seeded):
    [case] = seeded("import sys\nsys.setrecursionlimit(2000)\n").seeds
    assert not case.inputs
