"""Definitions that any template may name. A program holds only those that it uses."""

import re

_MODULES = "builtins collections functools gc math operator sys types warnings weakref"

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

class Meta(type):
    pass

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
