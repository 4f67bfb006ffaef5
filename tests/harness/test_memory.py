"""What is remembered for a build, and what makes fuzzvm find it out again."""

import itertools
import shutil
from dataclasses import replace

import pytest

from fuzzvm.targets import engines, processes, prove, resolve
from fuzzvm.targets.memory import BuildMemory


@pytest.fixture
def target(tmp_path, monkeypatch, write):
    """A real interpreter with an empty cache, a library of its own and a folder on its path."""
    site = write("", "site/sitecustomize.py").parent
    found = resolve("3.15.1", {"PYTHONPATH": str(site)})
    monkeypatch.setenv("FUZZVM_CACHE", str(tmp_path / "cache"))
    return replace(found, binaries=(*found.binaries, write("one", "libpython.so")))


@pytest.fixture
def times_asked():
    """Return how often the fact has had to be found out, as far as the memory knows."""
    counter = itertools.count(1)
    return lambda target, topic="count", **options: BuildMemory(target).recall(
        topic, int, counter.__next__, **options
    )


def test_a_second_proof_starts_no_process(target, monkeypatch):
    first = prove(target)
    monkeypatch.delattr(processes, "start")
    assert prove(target) == first
    assert {"jit", "vm-jit"} <= set(first.names)


def test_whatever_can_change_the_answer_is_noticed(target, times_asked, write, monkeypatch):
    vm = write("", "vm/tier.py").parent
    monkeypatch.setattr(engines, "vm_folder", lambda: str(vm))
    assert [times_asked(target), times_asked(target)] == [1, 1]
    for count, name in enumerate(["libpython.so", "site/sitecustomize.py", "vm/tier.py"], 2):
        write("changed", name)
        assert [times_asked(target), times_asked(target)] == [count, count]
    assert times_asked(replace(target, options=("dev",))) == 5
    assert times_asked(replace(target, env=(*target.env, ("A", "b")))) == 6
    assert times_asked(target, "another topic") == 7
    monkeypatch.setenv("OLDPWD", "/elsewhere")
    assert times_asked(target) == 4
    monkeypatch.setenv("EXPORTED", "1")
    assert times_asked(target) == 8


def test_a_rejected_answer_is_found_out_again(target, times_asked):
    assert [times_asked(target, keep=lambda count: count > 1) for _ in range(3)] == [1, 2, 2]


def test_a_damaged_or_unwritable_cache_only_costs_time(target, times_asked, tmp_path):
    assert times_asked(target) == 1
    [stored] = tmp_path.glob("cache/facts/*/*")
    stored.write_text("[")
    assert [times_asked(target), times_asked(target)] == [2, 2]
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert [times_asked(target), times_asked(target)] == [3, 4]
