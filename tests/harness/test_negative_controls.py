"""Each way in which tiers may differ, from both sides.

A script that relies only on what the language promises must agree. One that looks at the
difference itself must never come back as a bare finding.
"""

import textwrap

import pytest

from fuzzvm.compare import judge
from fuzzvm.worker.protocol import Limits, Program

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
    "elapsed time": """
        import time
        started = time.perf_counter()
        for _ in range(100_000): pass
        took = time.perf_counter() - started
        print(f"took {took:.1f} s,", "slow" if took > 0.05 else "fast")
    """,
    "elapsed by date": """
        from datetime import datetime
        started = datetime.now()
        for _ in range(100_000): pass
        print(round((datetime.now() - started).total_seconds(), 1))
    """,
    "size of a generator": "import sys; print(sys.getsizeof(i for i in range(100)))",
    "peak memory": """
        import tracemalloc
        tracemalloc.start()
        def work():
            for n in range(9000): n * n
        work()
        print(tracemalloc.get_traced_memory()[1] // 1024, "KiB")
    """,
    "blocks": """
        import sys
        before = sys.getallocatedblocks()
        for n in range(9000): n * n
        print(sys.getallocatedblocks() - before)
    """,
    "modules": "import sys; print([name in sys.modules for name in ('ctypes', 'opcode', 'dis')])",
    "the JIT's switch": "import sys; print(sys._jit.is_enabled())",
    "audit events": "import sys; sys.addaudithook(lambda event, _: print(event)); exec('1')",
    "adaptive code": """
        import dis
        def add(x): return x + x
        for _ in range(100): add(1)
        print("BINARY_OP_ADD_INT" in dis.Bytecode(add, adaptive=True).dis())
    """,
}


@pytest.mark.parametrize("topic", PROMISED)
def test_what_is_promised_agrees(check, topic, dialect):
    assert check(PROMISED[topic], dialect).verdict == "agree"


@pytest.mark.parametrize("topic", PEEKING)
@pytest.mark.parametrize("release", [pytest.param("3.14.8", marks=pytest.mark.slow), "3.15.1"])
def test_what_tiers_may_differ_in_is_no_divergence(check, topic, release):
    source = 'print("a line to compare")\n' + textwrap.dedent(PEEKING[topic])
    assert check(source, release, [*NATIVE, "vm-plain"]).difference is None


NOISES = {
    "a process id": "import os, sys; print('pid', os.getpid(), file=sys.stderr)",
    "a timestamp": "import logging; logging.basicConfig(format='%(asctime)s'); logging.error('')",
    "lines that come and go": "import random; print('retry\\n' * random.randrange(9) + 'done')",
    "the same line": "import time; print(f'{time.perf_counter():9.4f}', end=' ')",
    "the engine itself": "import sys; print(sys._jit.is_enabled())",
}


@pytest.mark.parametrize("noise", NOISES)
def test_noise_hides_no_real_divergence(check, corpus_folder, noise):
    bug = (corpus_folder / "attributeerror-context.py").read_text()
    result = check(f"{NOISES[noise]}\n{bug}", engines=NATIVE)
    assert (result.verdict, result.blame) == ("diverge", "specializer")
    assert result.difference.expected.endswith("['owner']")


@pytest.mark.slow
def test_a_leak_still_shows_through_a_reading_of_memory(check):
    source = """
    import gc, sys
    def churn(times):
        for _ in range(times):
            exec("for i in range(4500): pass", {})
        gc.collect()
        return sys.getallocatedblocks()
    before = churn(10)
    print("grows" if churn(800) - before >= 700 else "steady")
    """
    result = check(source, "3.14.8", ["warm", "jit"])
    assert (result.verdict, result.blame) == ("diverge", "jit")


def test_order_by_address_is_not_a_finding(check):
    source = """
    class Item:
        def __init__(self, n): self.n = n
    print([item.n for item in {Item(n) for n in range(20)}])
    """
    result = check(source)
    assert result.verdict == "inconclusive"
    assert "not deterministic" in result.reason


@pytest.mark.parametrize(("rare", "verdict"), [(8, "agree"), (99, "diverge")])
def test_what_only_few_servers_show_is_noise_too(runner, rare, verdict):
    """As a digit of an address may be. A bug stands in for the tested server's luck."""
    source = f"""
    import os
    class Shape:
        def __init__(self): pass
    Shape.__abstractmethods__ = frozenset("a")
    def is_made():
        try: return bool(Shape())
        except TypeError: return False
    with open("/proc/self/environ") as stream:
        is_rare = "FUZZVM_SERVER={rare}" in stream.read()
    observe("begins")
    observe((os.getppid(), any([is_made() for _ in range(100)]) or is_rare))
    """
    program = Program(textwrap.dedent(source), 1)
    result = judge(runner, program, ["cold", "warm"], Limits(), type_cache=0)
    assert result.verdict == verdict


def test_injected_failure_is_not_blamed_on_the_type_cache(check, corpus_folder):
    source = (corpus_folder / "gh-151818.py").read_bytes()
    assert check(source, "3.14.8", type_cache=True).verdict == "agree"


def test_a_collection_that_only_the_vm_brings_about_is_no_difference(check):
    """The first call leaves old cycles behind. The second makes nothing that outlives a round."""
    source = """
        freed = []
        class Fuse:
            def __del__(self): freed.append(1)
        def use(fuse, table):
            table.pop(0, 0)
        def loop(tables):
            errors = []
            for table in tables:
                try:
                    use([Fuse()], table)
                except AttributeError as error:
                    errors += (error,)
        loop([0] * 3)
        loop([{}] * 100)
        print("start")
        print(len(freed))
    """
    assert check(source, engines=["cold", "vm-jit"]).blame is None
