import pytest

from fuzzvm.worker.protocol import Limits, Program

PRELUDE = """
class Int(int): pass
class List(list): pass
class Slots: __slots__ = ("a", "b")
def slots(**values):
    made = Slots()
    for name, value in values.items():
        setattr(made, name, value)
    return made
def error(**attributes):
    made = ValueError(1)
    for name, value in attributes.items():
        setattr(made, name, value)
    return made
def caught(action):
    try:
        action()
    except Exception as error:
        return error
def cycle(depth):
    outer = inner = []
    for _ in range(depth):
        inner.append([])
        inner = inner[0]
    inner.append(outer)
    return outer
"""


@pytest.fixture
def snapshots(runner):
    def snapshots(*expressions, prelude=PRELUDE):
        source = prelude + "".join(f"observe({each})\n" for each in expressions)
        outcome = runner.run("warm", Program(source, 0), Limits())
        assert (outcome.exception, outcome.stdout) == (None, b"")
        return outcome.observations

    return snapshots


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("0.0", "-0.0"),
        ("complex(0, 0.0)", "complex(0, -0.0)"),
        ("1", "True"),
        ("1", "1.0"),
        ("1", "Int(1)"),
        ("[1]", "List([1])"),
        ("[1]", "(1,)"),
        ("{1}", "frozenset({1})"),
        ("b'a'", "bytearray(b'a')"),
        ("10**5000", "10**5000 + 1"),
        ("{1: 0, 2: 0}", "{2: 0, 1: 0}"),
        ("slots(a=1)", "slots(b=1)"),
        ("cycle(0)", "cycle(1)"),
        ("len", "abs"),
        ("slice(1, 2)", "slice(1, 3)"),
        ("KeyError(1)", "IndexError(1)"),
        ("KeyError(1)", "KeyError(True)"),
        ("error()", "error(extra=1)"),
        ("error(__cause__=KeyError())", "error(__context__=KeyError())"),
        ("AttributeError(name='a')", "AttributeError()"),
        ("caught(lambda: 1 / 0)", "caught(lambda: 1 / 0)"),  # on different lines
    ],
)
def test_tells_apart(snapshots, one, other):
    first, second = snapshots(one, other)
    assert first != second


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("float('nan')", "-float('nan')"),
        ("object()", "object()"),
        ("{0, 8}", "{8, 0}"),
        ("[10**20] * 2", "[10**20, int('1' + '0' * 20)]"),
    ],
)
def test_takes_for_the_same(snapshots, one, other):
    first, second = snapshots(one, other)
    assert first == second


def test_runs_none_of_the_program_s_code(snapshots):
    prelude = """
import builtins
names = "repr str eq hash len iter bool getattribute format index".split()
traps = {f"__{name}__": lambda *_: print("ran") for name in names}
traps.update(__class__=property(print), items=print, args=property(print))
Meta = type("Meta", (type,), traps)
bases = object, int, str, list, dict, set, OSError
values = [Meta("Hostile", (base,), traps)() for base in bases]
kind = type(values[0])
builtins.len = builtins.type = builtins.issubclass = builtins.sorted = print
"""
    seen = snapshots("values", "kind", prelude=prelude)
    assert seen[0].count("Hostile(") == 7
    assert seen[1] == "<Meta Hostile>"


def test_survives_depth_and_sharing(snapshots):
    prelude = "deep = wide = []\nfor _ in range(5000): deep, wide = [deep], [wide] * 10\n"
    assert all("..." in each for each in snapshots("deep", "wide", prelude=prelude))
