"""The plain tier resolves attributes without CPython's type cache."""

import gc
import sys

import pytest
from support import run, transcript

import refvm

GRAFTED = """
    class Settings:
        level = 0
    class Grafting(type):
        def mro(cls): return [cls, Settings, object]
    class Leaf(metaclass=Grafting): pass
    leaf = Leaf()
    for level in range(1, 4):
        leaf.level, Leaf.level, getattr(leaf, "level")
        Settings.level = level
        print(leaf.level, Leaf.level, getattr(leaf, "level"))
"""
RIGHT = "1 1 1\n2 2 2\n3 3 3\n"


def test_a_change_to_a_class_that_is_in_the_mro_but_no_base():
    assert run(GRAFTED)[0] == RIGHT


@pytest.mark.skipif(sys.version_info > (3, 13, 8), reason="this release has no gh-127773")
def test_cpython_is_wrong_there():
    assert transcript(GRAFTED, exec) != RIGHT


def test_a_change_that_the_cache_never_hears_of():
    class Target:
        value = "old"

    assert Target.value == "old"
    gc.get_referents(vars(Target))[0]["value"] = "new"
    namespace = {"Target": Target}
    with refvm.Machine() as machine:
        machine.execute(compile("seen = Target.value, Target().value", "s", "exec"), namespace)
    assert namespace["seen"] == ("new", "new")
