"""Each way in which tiers may differ, from both sides.

A script that relies only on what the language promises must agree. One that looks at the
difference itself must never come back as a bare finding.
"""

import pytest

from fuzzvm.compare.cautions import cautions

NATIVE = ["cold", "warm", "jit"]

PROMISED = {
    "reference counts": """
        import sys
        def gain(item):
            before = sys.getrefcount(item)
            held = [item]
            return sys.getrefcount(item) - before
        print({gain(object()) for _ in range(100)})
    """,
    "identity": """
        def double(x): return x + x
        print({double(1e300) == double(1e300) for _ in range(100)})
    """,
    "recursion": """
        def dive(): dive()
        dive()
    """,
    "collector": """
        import gc, weakref
        class Node: pass
        def make():
            node = Node()
            node.me = node
            return weakref.ref(node)
        probes = [make() for _ in range(3000)]
        gc.collect()
        print(sum(probe() is not None for probe in probes))
    """,
    "constants": """
        import gc, weakref
        class Big: size = 1
        BIG = Big()
        def total():
            return sum(BIG.size for _ in range(9000))
        total()
        probe = weakref.ref(BIG)
        del BIG, total
        gc.collect()
        print(probe())
    """,
}

PEEKING = {
    "reference counts": """
        import sys
        class Item:
            def count(self): return sys.getrefcount(Item.count)
        def counts(item):
            return {item.count() for _ in range(9000)}
        print(sorted(counts(Item())))
    """,
    "identity": """
        def grow(text):
            text += "a"
            before = id(text)
            text += "b"
            return id(text) == before
        print([grow("some text") for _ in range(100)][-1])
    """,
    "recursion": """
        class Deep:
            def __init__(self):
                global depth
                depth += 1
                Deep()
        for _ in range(3):
            depth = 0
            try:
                Deep()
            except RecursionError:
                print(depth)
    """,
    "collector": """
        class Node:
            def __del__(self):
                ends.append(step)
        ends = []
        for step in range(9000):
            node = Node()
            node.me = node
        print(ends[0], ends[-1])
    """,
    "constants": """
        import weakref
        class Box:
            def get(self): return 1
        def total():
            result = 0
            for _ in range(9000):
                result += BOX.get()
            return result
        BOX = Box()
        total()
        probe = weakref.ref(BOX)
        BOX = None
        print(probe() is None)
    """,
}
CAUTION = {"constants": "constant alive", "recursion": "RecursionError"}


@pytest.mark.parametrize("release", ["3.13.16", "3.14.8", "3.15.1"])
@pytest.mark.parametrize("topic", PROMISED)
def test_what_is_promised_agrees(check, topic, release):
    assert check(PROMISED[topic], release).verdict == "agree"


@pytest.mark.parametrize("topic", PEEKING)
def test_peeking_is_never_a_bare_finding(check, topic):
    expected = CAUTION.get(topic, topic)
    results = [check(PEEKING[topic], release, NATIVE) for release in ("3.14.8", "3.15.1")]
    noticed = [result for result in results if result.verdict != "agree"]
    assert any(expected in caution for caution in cautions(PEEKING[topic]))
    if topic != "constants":  # these releases let go of theirs in time, though they need not
        assert noticed, "the control no longer makes tiers differ"
    for result in noticed:
        assert any(expected in caution for caution in result.cautions)


@pytest.mark.parametrize(
    "source",
    [
        "import sys; print('ctypes' in sys.modules)",
        "import sys; print(sys._jit.is_enabled())",
        "import sys; sys.addaudithook(lambda event, _: print(event)); exec('1')",
    ],
)
def test_seeing_the_engine_itself_is_never_a_bare_finding(check, source):
    assert "what the interpreter says of its own state" in check(source, "3.14.8", NATIVE).cautions


def test_order_by_address_is_not_a_finding(check):
    source = """
    class Item:
        def __init__(self, n): self.n = n
    print([item.n for item in {Item(n) for n in range(20)}])
    """
    result = check(source)
    assert result.verdict == "inconclusive"
    assert "not deterministic" in result.reason


def test_injected_failure_is_not_blamed_on_the_type_cache(check, corpus_folder):
    source = (corpus_folder / "gh-151818.py").read_bytes()
    assert check(source, "3.14.8", type_cache=True).verdict == "agree"


def test_an_ordinary_bug_gets_no_caution(check):
    source = """
    import types
    class Sub(types.ModuleType):
        level = property(lambda self: "this is it")  # it is the id(x) of nothing
    module = Sub("m")
    vars(module)["level"] = None
    print({module.level is None for _ in range(100)} == {False})
    """
    result = check(source, engines=["cold", "warm"])
    assert (result.verdict, result.cautions) == ("diverge", ())
