"""Definitions that any template may name. A program holds only those that it uses."""

import re

_MODULES = "builtins collections functools gc marshal math operator sys types warnings weakref"

_SOURCE = """\
class Token:
    pass

class Active:
    def __get__(self, instance, owner=None):
        return "got"
    def __bool__(self):
        return False

class Int(int):
    pass

class Float(float):
    pass

class Str(str):
    pass

class Index:
    def __init__(self, value):
        self.value = value
    def __index__(self):
        return self.value

class Slotted:
    __slots__ = ("first",)

class Defaulting(dict):
    def __missing__(self, key):
        return 0

class Lying(dict):
    def __init__(self, items, key, value):
        super().__init__(items)
        self.lie = key, value
    def __getitem__(self, key):
        return self.lie[1] if key == self.lie[0] else super().__getitem__(key)

class Impostor:
    def __init__(self, cls):
        self.cls = cls
    __class__ = property(lambda self: self.cls)

class Spy:
    def refuse(self, *args):
        CALLS[0] += 1
        raise ValueError(CALLS[0])
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = refuse
    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = refuse
    __len__ = __iter__ = __getitem__ = __setitem__ = __call__ = append = refuse
    def __index__(self):
        self.refuse()

class Fresh:
    def __iter__(self):
        yield 1
        yield 2

class Box:
    def __init__(self, value):
        self.value = value
    def get(self, value):
        return value
    def get_or(self, value, other=0):
        return value

class Row(list):
    pass

class Heir(Box):
    pass

class Meta(type):
    $meta_members

class Knob:
    def __get__(self, instance, owner=None):
        return "knob"

class Derived(A):
    __slots__ = ()
    $name = M2

class Property(property):
    def __get__(self, instance, owner=None):
        return "overridden"

class Getter:
    def __init__(self, function):
        self.function = function
    def __get__(self, instance, owner=None):
        return self.function(instance)

class Accessor(Getter):
    def __set__(self, instance, value):
        CALLS[0] += 1

class Fuse:
    c = 0
    def __del__(self):
        tick()

class Noisy:
    def __init__(self, value):
        self.value = value
    def __del__(self):
        DEATHS.append(self.value)

class Catcher:
    def __enter__(self):
        pass
    def __exit__(self, *error):
        return True

class Pause:
    def __init__(self, items):
        self.items = items
    def __await__(self):
        yield from self.items
        return self.items

class Stream:
    def __aiter__(self):
        return self
    async def __anext__(self):
        raise StopAsyncIteration

def module(**members):
    made = types.ModuleType("m")
    vars(made).update(members)
    return made

def holding(wrapper, callee):
    return type("Holder", (), {"a": wrapper(callee)})()

def owning(instance):
    try:
        object.__setattr__(instance, "$name", W)
    except Exception:
        pass
    return instance

def dressed(instance, namespace):
    try:
        object.__getattribute__(instance, "__dict__")
        if namespace:
            object.__setattr__(instance, "__dict__", namespace)
        elif namespace is None:
            object.__delattr__(instance, "__dict__")
    except (AttributeError, TypeError):
        pass
    return instance

def attributes(instance):
    try:
        return [*object.__getattribute__(instance, "__dict__").items()]
    except AttributeError:
        return None

def note(*args):
    CALLS[0] += 1

def tracer(frame, event, argument):
    if frame.f_code.co_name in ("hot", "site", "impl"):
        CALLS[0] += 1
        return tracer

def same(value):
    return value

def reader(value, spare=0):
    return value, spare, READ

def ignore(value):
    pass

def swap(a, b):
    return b, a

def triple(a):
    return 1, a, 3

def quadruple(a):
    return 1, a, 3, 4

def closing(a):
    return lambda b: a + b

def spread(a, b, c, d, e):
    return e, a, b

def unbinding(a):
    read = lambda: a
    b = read()
    del a
    a = b
    return read()

def publish(a):
    global PUBLISHED
    PUBLISHED = a
    b = PUBLISHED
    del PUBLISHED
    return b

def descend(depth):
    return depth and descend(depth - 1)

def relay(items):
    yield from items

def flatten(rows, width=3):
    for row in rows:
        yield from $row_view

def pieces(n):
    cuts = [*sorted([*range(0, n, 3), *range($extra_cuts)]), n]
    return [$piece for part in map(range, cuts, cuts[1:])]

def outcome(items):
    yield (yield from items)

def wear(cls, times):
    classes, names = [cls] * times, ["z"] * times
    all(zip(map(setattr, classes, names, names), map(getattr, classes, names)))

def decoys():
    return [
        lambda a=0, b=0: 0, lambda a=0, b=0: 1, lambda a=0, b=0: 2, lambda a=0, b=0: 3,
        lambda a=0, b=0: 4, lambda a=0, b=0: 5, lambda a=0, b=0: 6, lambda a=0, b=0: 7,
    ]

def crowd(start):
    collections.deque(map(types.CodeType.replace, [same.__code__] * start), 0)
    copies = map(marshal.loads, [marshal.dumps(decoys.__code__)] * 455)
    made = sum(map(operator.call, map(types.FunctionType, copies, [{}] * 455)), [])
    return made, [*map(operator.call, made)]

def echo(value):
    try:
        yield (yield value)
    except LookupError:
        yield "caught"

def collect(now):
    if now:
        gc.callbacks.append(tick)
        gc.collect(0)
        gc.callbacks.remove(tick)

def guarded():
    try:
        yield
    finally:
        tick()

def finish(coroutine):
    try:
        while True:
            coroutine.send(None)
    except StopIteration as stop:
        return stop.value

async def wait(function, value):
    return await function(value)

async def stream(items):
    for item in items:
        yield item

async def gather(items):
    return [item async for item in items]

CATCHER = Catcher()

NATIVE = functools.partial(tick)

NAMES = globals()

READ = 0

DEATHS = []

RARELY = (k % 5 == 4 for k in range(10**9))

CALLS = [0]

DEPTH = [0, 2]

DUE = [False]

CELLS = {}

FRAME = []

HOARD = []

PROBE = []

SEEN = []

X = $x_built

Y = $y_literal

X2 = $x_twin

Y2 = $y_twin"""

_DEFINED = re.compile(r"(?:class |def |async def )?(\w+)")

DEFINITIONS = {
    **{name: f"import {name}" for name in _MODULES.split()},
    **{match[1]: text for text in _SOURCE.split("\n\n") if (match := _DEFINED.match(text))},
    "testcapi": "try:\n    import _testcapi as testcapi\nexcept ImportError:\n    testcapi = None",
}
