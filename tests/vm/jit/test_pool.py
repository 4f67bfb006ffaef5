"""Promotion, its invalidation, and when finalizers run."""

import pytest
from jit_support import traced

NOISY = """
log = []
class Noisy:
    def __init__(self, name): self.name = name
    def __del__(self): log.append(self.name)
"""


def test_globals_builtins_module_attributes_and_methods_become_borrowed_constants():
    source = """
        import math
        LIMITS = (2.0, [3])
        class Circle:
            sides = 1
            def area(self, r): return math.pi * r * LIMITS[0] * Circle.sides
        def total(shape):
            result = 0
            for r in range(20): result += len(LIMITS[1]) * shape.area(r)
            return round(result)
        print(total(Circle()))
    """
    lookups = {"named_value", "load_attribute", "method_of", "tuple_item"}
    run = traced(source, "1194")
    assert not lookups & set(run.names("total"))
    assert "has_namespaces" not in run.guards("total")
    assert {"named_value", "method_of"} <= set(traced(source, "1194", promote=False).names("total"))

    def ownership(run):
        return len([op for op in run.ops("total") if op.opcode.name in ("COPY", "RELEASE")])

    assert ownership(run) + 6 <= ownership(traced(source, "1194", borrow=False))


CHANGES = {
    "global": ("VALUE", "globals().update(VALUE=2)"),
    "global from native code": ("VALUE", "operator.setitem(space, 'VALUE', 2)"),
    "builtin hidden by a global": ("abs(-1)", "space.update(abs=lambda x: 2)"),
    "builtin": ("abs(-1)", "space['__builtins__'].update(abs=lambda x: 2)"),
    "module attribute": ("module.value", "vars(module).update(value=2)"),
    "cleared module": ("module.value", "vars(module).clear() or vars(module).update(value=2)"),
    "module's class": ("module.value", "setattr(module, '__class__', Computed)"),
    "class attribute": ("Derived.value", "type.__setattr__(Base, 'value', 2)"),
    "method": ("thing.get()", "type.__setattr__(Base, 'get', Other.get)"),
    "bases": ("thing.get()", "setattr(Derived, '__bases__', (Other,))"),
    "instance's class": ("thing.get()", "setattr(thing, '__class__', Other)"),
    "method hidden by the instance": ("thing.get()", "vars(thing).update(get=lambda: 2)"),
    "method's code": ("thing.get()", "setattr(Base.get, '__code__', Other.get.__code__)"),
    "defaults": ("default()", "setattr(default, '__defaults__', (2,))"),
    "descriptor": ("thing.value", "setattr(Base, 'value', property(lambda self: 2))"),
    "constructor": ("Derived().own", "setattr(Base, '__init__', Other.__init__)"),
    "operator": ("(thing + 1)", "setattr(Base, '__add__', lambda self, other: 2)"),
}
TRIGGERS = {
    "call": "i == 20 and change()",
    "finalizer": "triggers.pop()",
    "collector": "i == 20 and (make_garbage(), list(map(operator.call, [gc.collect])))",
}


@pytest.mark.parametrize("trigger", TRIGGERS)
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_in_mid_trace_is_seen_at_once(change, trigger):
    read, mutation = CHANGES[change]
    traced(
        f"""
        import builtins, gc, operator, types
        __builtins__ = dict(vars(builtins))
        space, VALUE, module = globals(), 1, types.ModuleType("m")
        module.value = 1
        class Computed(types.ModuleType):
            value = property(lambda self: 2)
        class Root: pass
        class Base(Root):
            value = 1
            def __init__(self): self.own = 1
            def get(self): return 1
            def __add__(self, other): return 1
        class Other(Root):
            def __init__(self): self.own = 2
            def get(self): return 2
        class Derived(Base): pass
        def default(value=1): return value
        def change(): {mutation}
        class Trigger:
            def __del__(self): change()
        def make_garbage():
            cycle = Trigger()
            cycle.me = cycle
        def loop(thing, triggers):
            seen = []
            for i in range(30):
                before = {read}
                {TRIGGERS[trigger]}
                seen.append(10 * before + {read})
            return seen
        triggers = [0] * 9 + [Trigger() if {trigger == "finalizer"} else 0] + [0] * 20
        thing = Derived()
        print(loop(thing, triggers) == [11] * 20 + [12] + [22] * 9)
        """,
        "True",
    )


@pytest.mark.parametrize(("place", "read"), [("space['held']", "held"), ("Box.held", "Box.held")])
def test_a_replaced_constant_dies_at_once_even_under_a_running_trace(place, read):
    run = traced(
        NOISY
        + f"""
class Box: pass
space = globals()
def replace(name): {place} = [Noisy(name)]
def loop():
    for i in range(30):
        last = {read} is None
        if i == 20: replace("new"); log.append("replaced")
replace("old")
loop()
print(log)
""",
        "['old', 'replaced']",
    )
    assert run.statistics.invalidations >= 1


def test_a_constant_on_the_stack_outlives_its_invalidation():
    traced(
        NOISY
        + """
held = Noisy("old")
def swap(now):
    global held
    if now: held = Noisy("new")
    log.append("swapped") if now else None
def use(value, _): return value.name
def loop(): return [use(held, swap(i == 20)) for i in range(22)][-3:]
print(loop(), log)
""",
        "['old', 'old', 'new'] ['swapped', 'old']",
    )


@pytest.mark.parametrize("inline", [True, False])
def test_finalizers_run_when_the_interpreter_would_run_them(inline):
    traced(
        NOISY
        + """
def drop(argument):
    argument = None
    log.append("dropped")
def keep(argument): log.append("kept")
def loop():
    rounds = set()
    for i in range(30):
        Noisy("popped"); log.append("a")
        local = Noisy("overwritten"); alias = local
        local = None; log.append("b")
        alias = None; log.append("c")
        drop(Noisy("early")); keep(Noisy("late"))
        rounds.add(" ".join(log)); log.clear()
    return rounds
print(loop())
""",
        "{'popped a b overwritten c early dropped kept late'}",
        inline=inline,
    )


def test_a_collection_frees_a_class_that_only_guards_name():
    traced(
        """
        import gc, weakref
        def exercise():
            class Local:
                def get(self): return 1
            thing = Local()
            for _ in range(30): thing.get()
            return weakref.ref(Local)
        reference = exercise()
        gc.collect()
        print(reference())
        """,
        "None",
    )


def test_one_code_object_in_two_namespaces_keeps_them_apart():
    traced(
        """
        code = compile("def read(): return [LABEL for _ in range(30)][-1]", "<plugin>", "exec")
        spaces = [{"LABEL": label} for label in "abcdef"]
        for space in spaces: exec(code, space)
        print(*[space["read"]() for space in spaces * 2], sep="")
        """,
        "abcdefabcdef",
    )


def test_what_keeps_changing_is_no_longer_promoted():
    run = traced(
        """
        counter = 0
        def loop():
            global counter
            for _ in range(2000): counter += 1
        loop()
        print(counter)
        """,
        "2000",
    )
    assert run.statistics.invalidations <= 2
    assert "named_value" in run.names("loop")


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_no_collection_runs_inside_a_watcher():
    traced(
        """
        import gc
        VALUE, junk, seen = 1, [], set()
        def crowd(phase, info): junk[:] = [[] for _ in range(20)]
        def loop():
            for i in range(30):
                seen.add(VALUE)
                if i == 20: globals().update(VALUE=2)
        thresholds = gc.get_threshold()
        gc.callbacks.append(crowd)
        gc.set_threshold(1, 10**6, 10**6)
        try: loop()
        finally:
            gc.callbacks.remove(crowd)
            gc.set_threshold(*thresholds)
        print(seen, gc.isenabled())
        """,
        "{1, 2} True",
    )
