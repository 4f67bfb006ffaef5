"""The cache on disk and in memory: hits, linking, and entries that must not be believed."""

import os

import pytest
from jit_support import execute, traced

from refvm.jit.cache import Folder, Memory

PROGRAM = """
SCALE = 2
class Shape:
    def size(self): return 3
def total(shapes):
    result = 0
    for shape in shapes: result += SCALE * shape.size()
    return result
print(total([Shape()] * 50))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REFVM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def cached(source=PROGRAM, expected="300", **settings):
    settings = {"function": 1000, **settings}
    return traced(source, expected, filename="program.py", cache=True, **settings).statistics


def test_a_hit_neither_records_nor_compiles(folder):
    assert cached().cache_hits == 0
    warm = cached("\n\n" + PROGRAM)  # Lines play no part.
    assert (warm.cache_hits, warm.traces, warm.compilations) == (1, 0, 0)
    assert folder.stat().st_mode & 0o777 == 0o700
    assert [path.suffix for path in folder.iterdir()] == [".trace"]


def test_constants_are_looked_up_again():
    cached()
    assert cached(PROGRAM.replace("SCALE = 2", "SCALE = 5"), "750").cache_hits == 1
    assert cached(PROGRAM.replace("return 3", "return 1000"), "100000").compilations <= 1


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("SCALE = 2", "SCALE = 0.5", "75.0"),
        ("return 3", "return 3 if self else 0", "300"),
        ("def size(self): return 3", "size = staticmethod(lambda: 4)", "400"),
        ("class Shape:", "class Shape:\n    __getattribute__ = lambda *_: lambda: 5", "500"),
        ("SCALE = 2", "__builtins__ = dict(__builtins__, SCALE=3)", "450"),
    ],
)
def test_an_entry_whose_assumptions_fail_is_rebuilt(old, new, expected):
    cached()
    assert cached(PROGRAM.replace(old, new), expected).cache_hits == 0
    assert cached(PROGRAM.replace(old, new), expected).cache_hits == 1


def test_a_loaded_executor_is_invalidated_and_grows_like_any_other():
    cached()
    more = "SCALE = 1\nprint(total([Shape()] * 50))\n"
    more += "class Other(Shape): pass\nprint(total([Other(), Shape()] * 50))"
    warm = cached(PROGRAM + more, "300\n150\n300")
    assert warm.cache_hits == warm.invalidations == 1
    assert warm.traces > 0


@pytest.mark.parametrize("settings", [{"loop": 4}, {"dead": False}])
def test_thresholds_and_passes_are_part_of_the_key(settings):
    cached()
    assert cached(**settings).cache_hits == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-9]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"SCALE", b"SCALP")),
        lambda path: path.chmod(0o666),
    ],
    ids=["empty", "cut", "altered", "writable by others"],
)
def test_a_damaged_entry_is_dropped_and_rebuilt(folder, damage):
    cached()
    damage(*folder.iterdir())
    assert cached().cache_hits == 0
    assert cached().cache_hits == 1


def test_an_entry_under_another_key_is_foreign(folder):
    cache = Folder(str(folder))
    cache.write("a", b"code")
    (folder / "a.trace").rename(folder / "b.trace")
    assert cache.read("b") is None
    assert not list(folder.iterdir())


def test_a_folder_that_is_shared_or_unusable_is_left_alone(folder, monkeypatch):
    cached()
    folder.chmod(0o777)
    assert cached().cache_hits == 0
    monkeypatch.setenv("REFVM_CACHE", str(next(folder.iterdir()) / "below a file"))
    assert cached().cache_hits == 0


def test_the_least_recently_used_entries_go_when_the_folder_is_full(folder):
    cache = Folder(str(folder), capacity=2500)
    for age, key in enumerate("abc"):
        cache.write(key, bytes(1000))
        os.utime(folder / f"{key}.trace", (age, age))
    assert cache.read("a") == bytes(1000)
    cache.trim()
    assert sorted(path.stem for path in folder.iterdir()) == ["a", "c"]


def test_code_without_a_file_is_not_cached(folder):
    execute(PROGRAM, cache=True)
    assert not folder.exists()


def test_memory_takes_such_code_and_links_it_anew(folder):
    settings = {"cache": True, "store": Memory(), "function": 1000}
    runs = [(PROGRAM, "300"), (PROGRAM.replace("SCALE = 2", "SCALE = 5"), "750")]
    runs.append((PROGRAM.replace("SCALE = 2", "SCALE = 0.5"), "75.0"))
    assert [traced(*each, **settings).statistics.cache_hits for each in runs] == [0, 1, 0]
    assert not folder.exists()


def test_memory_gives_no_entry_for_another_key_and_keeps_none_that_is_too_large():
    memory, key, same_slot, next_slot = Memory(), "001", "101", "002"
    memory.write(next_slot, b"neighbour")
    memory.write(key, b"code")
    assert (memory.read(key), memory.read(same_slot)) == (b"code", None)
    memory.write(same_slot, bytes(1 << 16))
    assert [*map(memory.read, (key, same_slot, next_slot))] == [b"code", None, b"neighbour"]
    memory.drop(key)
    assert memory.read(key) is None
