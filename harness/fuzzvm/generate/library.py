"""Definitions that any form may name. A program holds only those that it uses."""

import re

_MODULES = (
    "builtins collections functools gc itertools math operator signal sys threading time types"
)

_SOURCE = """\
class Token:
    pass

class Spy:
    def refuse(self, *args):
        raise ValueError(len(args))
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = refuse
    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = __index__ = refuse
    __len__ = __iter__ = __getitem__ = __setitem__ = __call__ = append = refuse

class Text(str):
    pass

class Slotted:
    __slots__ = ("a",)

class Getter:
    def __init__(self, value):
        self.value = value
    def __get__(self, instance, owner=None):
        return self.value

class Accessor(Getter):
    def __set__(self, instance, value):
        self.value = value

class Context:
    def __enter__(self):
        return self
    def __exit__(self, *error):
        pass

class AsyncContext:
    async def __aenter__(self):
        return self
    async def __aexit__(self, *error):
        pass

class Pause:
    def __init__(self, items):
        self.items = items
    def __await__(self):
        yield from self.items
        return self.items

def module(**members):
    made = types.ModuleType("m")
    vars(made).update(members)
    return made

def attributes(entries):
    space = vars(type("Space", (), {})())
    space.update(entries)
    return space

def rehomed(function, entries, space=dict):
    space = space({**function.__globals__, **entries})
    defaults, closure = function.__defaults__, function.__closure__
    return types.FunctionType(function.__code__, space, None, defaults, closure)

def redefined(function, entries, space=dict):
    made = rehomed(function, entries, space)
    if function.__closure__ or function.__defaults__:
        return made
    maker = (lambda: lambda: 0).__code__
    constants = [function.__code__ if type(each) is types.CodeType else each
                 for each in maker.co_consts]
    return types.FunctionType(maker.replace(co_consts=tuple(constants)), made.__globals__)()

def altered(code):
    steps = {int: 1, float: 1.0, str: "!"}
    constants = [each + steps[type(each)] if type(each) in steps else each
                 for each in code.co_consts]
    return code.replace(co_consts=tuple(constants))

def same(value):
    return value

def former(value, other=0):
    return value

def swap(a, b):
    return b, a

def ignore(*values):
    pass

def closing(value):
    return lambda: value

def stored(key):
    table = {}
    table[key] = 1
    return key in table

def relay(items):
    return (yield from items)

def passing(items):
    for item in items:
        yield item

def once(item):
    yield item

def spent(items):
    iterator = iter(items)
    [*itertools.islice(iterator, 99)]
    return iterator

def flatten(rows):
    for row in rows:
        yield from row

def in_pieces(items, sizes):
    start = 0
    for size in itertools.cycle(sizes):
        if not items[start:start + 1]:
            return
        yield from items[start:start + size]
        start += size

def echo(value):
    try:
        yield (yield value)
    except LookupError:
        yield "caught"

def finish(coroutine):
    try:
        for _ in range(99):
            coroutine.send(None)
    except StopIteration as stop:
        return stop.value

async def wait(awaitable):
    return await awaitable

async def enter(manager):
    async with manager as value:
        return value

async def stream(items):
    for item in items:
        yield item

async def gather(items):
    return [item async for item in items]

def wear(cls, times):
    classes, names = [cls] * times, ["worn"] * times
    all(zip(map(setattr, classes, names, names), map(getattr, classes, names)))

rarely = itertools.cycle((False, False, False, False, True))

pending = []

def tick(*args):
    if pending:
        try:
            pending.pop()()
        except Exception:
            pass
    return 0

class Fuse:
    a = 0
    def __del__(self):
        tick()

def guarded():
    try:
        yield
    finally:
        tick()

def in_collection():
    if pending:
        gc.callbacks.append(tick)
        gc.collect(0)
        gc.callbacks.remove(tick)

def in_thread():
    if pending:
        thread = threading.Thread(target=tick)
        thread.start()
        thread.join()

def in_signal_handler():
    if pending:
        before = signal.signal(signal.SIGUSR1, tick)
        signal.raise_signal(signal.SIGUSR1)
        signal.signal(signal.SIGUSR1, before)

def running(name):
    frame = sys._getframe()
    while frame.f_code.co_name != name:
        frame = frame.f_back
    return frame

seen = []

def tracer(frame, event, argument):
    if frame.f_code.co_filename == tracer.__code__.co_filename:
        if event != "exception" or argument[0] is not StopIteration:
            seen.extend(((frame.f_lineno or 0) - frame.f_code.co_firstlineno, event))
            tick()
        return tracer

def trace(callback):
    frame = sys._getframe()
    while frame and frame.f_code.co_name != "<module>":
        frame.f_trace, frame = callback, frame.f_back
    sys.settrace(callback)

def monitor(name):
    def callback(code, *details):
        if code.co_filename == monitor.__code__.co_filename:
            seen.extend((code.co_name, *[n for n in details[:1] if type(n) is int]))
    event = getattr(sys.monitoring.events, name)
    sys.monitoring.get_tool(2) or sys.monitoring.use_tool_id(2, "program")
    sys.monitoring.register_callback(2, event, callback)
    sys.monitoring.set_events(2, event)

def untrace():
    sys.settrace(None)
    sys.setprofile(None)
    if hasattr(sys, "monitoring") and sys.monitoring.get_tool(2):
        sys.monitoring.set_events(2, 0)
        sys.monitoring.free_tool_id(2)

hoard = []

def pressure(phase, info):
    hoard[:] = map(set, [()] * 12 * (phase == "stop"))

depth = [2, itertools.cycle((True, False))]

def nested(wrap, value):
    for _ in range(depth[0]):
        value = wrap(value)
    return value

def overflows(run, levels):
    limit = sys.getrecursionlimit()
    depth[:] = levels, itertools.repeat(True, levels)
    sys.setrecursionlimit(150)
    try:
        return any(RecursionError is item or RecursionError is type(item) for item in run())
    except RecursionError:
        return True
    finally:
        sys.setrecursionlimit(limit)

def across_chunks(run):
    def descend(levels):
        if levels < 30:
            found.append(run())
        return levels and descend(levels - 1)
    found, fill = [], lambda: descend(85)
    fill.__code__ = fill.__code__.replace(co_stacksize=130_000)
    fill()
    return found[-3:]

def interruptible(run, rows):
    def interrupt(number, frame):
        while frame and frame.f_code.co_name != "hot":
            frame = frame.f_back
        if frame:
            heard.append(number)
            raise KeyboardInterrupt
    heard, hook, sys.unraisablehook = [], sys.unraisablehook, type
    handler, started = signal.signal(signal.SIGALRM, interrupt), time.process_time()
    timer = signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.002)
    try:
        run(rows)
    except KeyboardInterrupt:
        pass
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
        sys.unraisablehook = hook
    return bool(heard) or time.process_time() - started < 0.015

memory = [max, int]

def survives(run, witness):
    try:
        import _testcapi
    except ImportError:
        return True
    alive, hook, sys.unraisablehook = weakref.ref(witness), sys.unraisablehook, type
    memory[:] = _testcapi.set_nomemory, _testcapi.remove_mem_hooks
    try:
        run()
    except MemoryError:
        pass
    finally:
        _testcapi.remove_mem_hooks()
        sys.unraisablehook = hook
    return alive() is witness

def outlives(run, store):
    found, runs = [], [run]
    class Mortal:
        def __del__(self):
            found.extend([item is self for run in runs for item in run()])
    store(Mortal())
    run()
    store(None)
    runs.clear()
    return True in found

def races(run, store, load, new):
    old, strays = load(), []
    def write():
        for value in (new, old) * 300:
            store(value)
    def read():
        strays.extend([1 for _ in range(600) if (value := load()) is not old and value is not new])
    for reader in read, run:
        threads = [threading.Thread(target=work) for work in (reader, write, reader)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    return len(strays)

def survivors(watched):
    vars(sys).get("_clear_internal_caches", int)()
    gc.collect()
    gc.collect()
    return [ref() is not None for ref in watched]"""

_WORD = re.compile(r"(?<![.\w\"<])[A-Za-z_]{2,}\b")
_DEFINED = re.compile(r"(?:class |def |async def )?(\w+)")

DEFINITIONS = {
    **{name: f"import {name}" for name in (*_MODULES.split(), "weakref")},
    **{match[1]: text for text in _SOURCE.split("\n\n") if (match := _DEFINED.match(text))},
}
_RANKS = {name: rank for rank, name in enumerate(DEFINITIONS)}
_NEEDS: dict[str, set[str]] = {}
for _name, _text in DEFINITIONS.items():  # each uses only those above it
    _NEEDS[_name] = {_name}.union(*[_NEEDS.get(word, ()) for word in _WORD.findall(_text)])


def needed_by(source: str) -> list[str]:
    """The names of the definitions that `source` uses, directly or not, in order."""
    direct = _NEEDS.keys() & _WORD.findall(source)
    return sorted(set[str]().union(*map(_NEEDS.__getitem__, direct)), key=_RANKS.__getitem__)
