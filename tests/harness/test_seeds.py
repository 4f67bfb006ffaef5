"""Scripts as seeds of a campaign, and their mutants."""

import random
from dataclasses import replace

import pytest

from fuzzvm import InputError
from fuzzvm.campaign.guide.seeds import mutants
from fuzzvm.campaign.seeds import MAX_BYTES, read_seeds
from fuzzvm.compare import same
from fuzzvm.targets import Runner
from fuzzvm.worker.protocol import Ending, Limits, Program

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


def test_mutants_of_a_healthy_script_find_a_bug(runner_for):
    runner = runner_for("3.14.8")
    made = mutants(runner, [HEALTHY], random.Random(1), 400)
    assert len(made) > 20
    programs = [Program(each.source, 64) for each in made]
    rows = runner.run_batch(["cold", "eager-jit"], programs, Limits())
    assert {row["cold"].ending for row in rows} == {Ending.FINISHED}
    assert any(not same(*row.values()) for row in rows)


def test_seeds_may_have_syntax_that_only_the_target_knows(runner_for):
    assert mutants(runner_for("3.15.1"), ['print(t"{1 + 2}".values)'], random.Random(1), 10)
    assert not mutants(runner_for("3.13.16"), ['print(t"{1 + 2}".values)'], random.Random(1), 10)


def test_a_seed_may_postpone_its_annotations(runner_for):
    source = (
        "from __future__ import annotations\n"
        "def f(x: Later) -> list[Later]: pass\n"
        "observe(f.__annotations__)\n"
    )
    runner = runner_for("3.13.16")
    made = mutants(runner, [source], random.Random(1), 20)
    seen = [runner.run("warm", Program(each.source, 1), Limits()).observations for each in made]
    assert runner.run("warm", Program(source, 1), Limits()).observations in seen


def test_a_target_that_never_specializes_has_mutants_too(runner):
    engines = {name: each for name, each in runner.abilities.engines.items() if name != "warm"}
    with Runner(replace(runner.abilities, engines=engines)) as without_warm:
        assert mutants(without_warm, [HEALTHY], random.Random(1), 10)


def test_no_mutant_shows_what_tiers_may_differ_in(runner_for):
    counting = (
        "def f(n):\n    try:\n        return f(n + 1)\n    except Exception:\n        return n\n"
    )
    runner = runner_for("3.15.1")
    for mutant in mutants(runner, [counting + "print(f(0))"], random.Random(1), 12):
        outcome = runner.run("cold", Program(mutant.source, 2), Limits())
        assert not any(900 < int(n) < 1000 for n in outcome.stdout.split() if n.isdigit())


def test_seeds_are_decoded_as_python_does_and_the_unusable_are_named(
    write, tmp_path, runner, monkeypatch
):
    monkeypatch.setattr("fuzzvm.campaign.guide.seeds._LIMITS", Limits(output=1000))
    write(b"\xef\xbb\xbfa = 1\r\n", "seeds/a.py")
    write(b"# coding: latin-1\nb = '\xe9'\n", "seeds/b/b.py")
    write(b"lazy import json\n", "seeds/c.py")
    bad = {"d": b"\0\1", "e": b"#" * (MAX_BYTES + 1), "f": b"\n\n'\xff'", "g": b"# coding: hex"}
    bad |= {"i": b"x = (", "j": b"import sibling", "k": b"print('x' * 2000)"}
    bad |= {"m": b"import os; print(os.urandom(8).hex()[:12])"}
    for name, content in bad.items():
        write(content, f"seeds/{name}.py")
    (tmp_path / "seeds/h.py").symlink_to("nowhere")
    skipped = []
    assert read_seeds(tmp_path / "seeds", runner, 1, skipped.append) == [
        "a = 1\n",
        "# coding: latin-1\nb = 'é'\n",
        "lazy import json\n",
    ]
    skipped.sort()
    assert [line.partition(".py skipped: ")[0][-1] for line in skipped] == [*"defghijkm"]
    reasons = "not compile on Python 3.15.1", "imports", "output limit", "deterministic"
    assert all(reason in line for reason, line in zip(reasons, skipped[5:], strict=True))

    (tmp_path / "empty").mkdir()
    for name, message in ("empty", "holds no"), ("missing", "no such folder"):
        with pytest.raises(InputError, match=message):
            read_seeds(tmp_path / name, runner, 1, skipped.append)


def test_test_functions_that_run_alone_are_seeds(write, tmp_path, runner):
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
                self.helper()
        def test_needs_a_fixture(tmp_path):
            pass
        """,
        "seeds/test_some.py",
    )
    [seed] = read_seeds(tmp_path / "seeds", runner, 1, print)
    observed = runner.run("cold", Program(seed, 2), Limits()).observations
    assert observed[0] == "(6, 6)" and "KeyError" in observed[1]
