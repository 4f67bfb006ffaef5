"""The instruction array, inlined frames, audits and storms."""

import builtins
import sys
import textwrap

import pytest
from support import compare, needs_hiding

import refvm
from refvm.interpreter.code import NAMES
from refvm.proving.sites import nested
from refvm.quickening.families import FAMILIES


def run(source, **names):
    """Run `source` on the quick tier. Returns the tier, the code and the namespace."""
    code = compile(textwrap.dedent(source), "<test>", "exec")
    namespace = {"__name__": "test", "__builtins__": vars(builtins), **names}
    with refvm.Machine("quick", budget=5_000_000) as machine:
        namespace["TIER"], namespace["CODE"] = machine.tier, code
        machine.execute(code, namespace)
    assert machine.abstention is None
    return machine.tier, code, namespace


def flagged(tier, signal):
    events = (getattr(site, signal) for site in tier.sites())
    return [(event.instruction, event.guard) for event in events if event]


def test_dequickening_gives_co_code_at_any_moment():
    seen = []

    def check(tier, module):
        for code in nested(module):
            if adaptive := tier.adaptive_code(code):
                assert tier.dequickened(code) == code.co_code
                seen.append((code.co_name, adaptive[::2] != code.co_code[::2]))

    _, _, namespace = run(
        """
        def count(items):
            total = 0
            for item in items:
                total += item
                yield total
        suspended = count([*range(70), *[0.5] * 70])
        for _ in range(130):
            next(suspended)
            check(TIER, CODE)
        rest = list(suspended)
        """,
        check=check,
    )
    assert seen.count(("count", True)) == 130
    assert namespace["rest"][-1] == sum(range(70)) + 35


def test_the_adaptive_view_is_a_copy():
    tier, code, _ = run("for i in range(9): i + i")
    view = tier.adaptive_code(code)
    assert type(view) is bytes and len(view) == len(code.co_code)
    assert tier.adaptive_code(compile("0", "<other>", "eval")) is None


def test_counterless_forms_are_taken_on_the_first_run():
    tier, code, _ = run("for i in range(3): pair = None; pair = 'not interned!', [1.5]")
    view = tier.adaptive_code(code)
    taken = {NAMES[view[at]] for at in range(0, len(view), 2) if code.co_code[at]}
    forms = {m.name for family in FAMILIES if not family.counted for m in family.members}
    assert {name for name in forms if name.endswith("NO_JIT") or "JIT" not in name} <= taken


RECURSIONS = {
    "function": "def down(n): return down(n - 1) if n else depth()",
    "keywords": "def down(n, m=0): return down(n - 1) if n else depth()",
    "method": """
        class C:
            def down(self, n): return self.down(n - 1) if n else depth()
        down = C().down
    """,
    "initializer": """
        class C:
            def __init__(self, n): self.found = C(n - 1).found if n else depth()
        def down(n): return C(n).found
    """,
    "property": """
        class C:
            @property
            def found(self):
                self.n -= 1
                return self.found if self.n > 0 else depth()
        def down(n):
            o = C()
            o.n = n
            return o.found
    """,
    "subscript": """
        class C:
            def __getitem__(self, n): return self[n - 1] if n else depth()
        down = C().__getitem__
    """,
    "loop over a generator": """
        def nest(n):
            if not n: yield depth()
            else:
                for found in nest(n - 1): yield found
        def down(n): return list(nest(n))[0]
    """,
    "yield from": """
        def nest(n):
            if n: yield from nest(n - 1)
            else: yield depth()
        def down(n): return list(nest(n))[0]
    """,
}


@pytest.mark.parametrize("name", RECURSIONS)
def test_warm_calls_take_no_host_frames(name):
    getframe = sys._getframe

    def depth():
        frame, count = getframe(), 0
        while frame := frame.f_back:
            count += 1
        return count

    source = textwrap.dedent(RECURSIONS[name]) + "\nfound = [down(n) for n in (9, 9, 9, 300)]"
    found = run(source, depth=depth)[2]["found"]
    assert found[3] == found[2]


def test_inlined_calls_stop_at_the_recursion_limit():
    _, _, namespace = run(
        """
        class C:
            def down(self, n):
                method = self.down
                return n and method(n=n - 1)
        try:
            C().down(20_000)
        except RecursionError:
            stopped = True
        """
    )
    assert namespace["stopped"]


@needs_hiding
def test_a_program_that_walks_the_stack_sees_every_frame():
    machine = compare(
        """
        import sys
        def inner(): return sys._getframe(1).f_code.co_name, sys._getframe().f_back.f_lineno
        def outer(): return inner()
        >>> {outer() for _ in range(9)}
        """,
        "quick",
    )
    assert machine.abstention is None


@needs_hiding
def test_a_walk_by_other_code_through_inlined_frames_is_not_compared():
    code = compile("def f(): walk()\nfor _ in range(9): f()", "<test>", "exec")
    with refvm.Machine("quick") as machine:
        machine.execute(code, {"walk": lambda: sys._getframe(1)})
    assert "stack" in machine.abstention


def test_a_module_subclass_whose_property_gives_the_same_value_is_an_unsound_hit():
    tier, _, namespace = run(
        """
        import types
        calls = []
        class Settings(types.ModuleType):
            level = property(lambda self: calls.append(0) or 1)
        module = Settings("module")
        vars(module)["level"] = 1
        for _ in range(9):
            module.level
        """
    )
    assert len(namespace["calls"]) == 9
    affected = sys.version_info >= (3, 14)
    assert flagged(tier, "unsound") == [("LOAD_ATTR_MODULE", "load_takes_cached_route")] * affected


def test_a_member_that_becomes_a_descriptor_of_itself_is_an_unsound_hit():
    tier, _, namespace = run(
        """
        class Gear: pass
        class Computed:
            def __get__(self, instance, owner):
                calls.append(0)
                return self
        calls = []
        member = Gear.LOW = Gear()
        for turn in range(9):
            if turn == 5:
                member.__class__ = Computed
            assert Gear.LOW is member
        """
    )
    assert len(namespace["calls"]) == 4
    affected = sys.version_info >= (3, 15)
    assert flagged(tier, "unsound") == [("LOAD_ATTR_CLASS", "load_takes_cached_route")] * affected


def test_the_audit_sees_a_property_that_was_initialized_again():
    tier, _, namespace = run(
        """
        def first(self): return 1
        class C:
            x = property(first)
        found = []
        for turn in range(6):
            if turn == 4:
                C.x.__init__(lambda self: 2)
            found.append(C().x)
        """
    )
    assert namespace["found"] == [1, 1, 1, 1, 2, 2]
    assert flagged(tier, "unsound") == [("LOAD_ATTR_PROPERTY", "load_takes_cached_route")]


STORMS = """
class Slotted:
    __slots__ = ("x",)
class Dynamic:
    def __getattr__(self, name): return 1
def get(o): return o.x
warm = Slotted()
warm.x = 1
for _ in range(9): get(warm)
"""


def test_a_site_that_never_backs_off_is_a_storm():
    tier, _, _ = run(STORMS + "for _ in range(200): get(Dynamic())")
    affected = sys.version_info >= (3, 14)
    assert flagged(tier, "storm") == [("LOAD_ATTR_SLOT", "same_type_version")] * affected


@pytest.mark.parametrize(
    "loop",
    [
        "for _ in range(60): get(Dynamic())",
        "for _ in range(400): get(Dynamic()); get(warm)",
        "for _ in range(400): get(type('New', (Dynamic,), {})())",
        "for Dynamic.other in range(400): get(Dynamic())",
    ],
    ids=["brief", "polymorphic", "new classes", "changing class"],
)
def test_misses_on_unstable_input_are_no_storm(loop):
    tier, _, _ = run(STORMS + loop)
    assert max(site.misses for site in tier.sites()) > 50
    assert flagged(tier, "storm") == []
