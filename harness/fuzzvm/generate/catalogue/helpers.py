"""Definitions that any piece of a case may name.

This module is never run. `library` reads it, and each program gets its own copy of the definitions
that it uses, without annotations and docstrings. A definition may use only those above it.
"""

import _testcapi  # type: ignore[import-not-found]  # noqa: F401
import _thread  # noqa: F401
import abc  # noqa: F401
import builtins  # noqa: F401
import collections  # noqa: F401
import functools
import gc
import itertools
import math  # noqa: F401
import operator
import signal
import sys
import threading
import types
import weakref  # noqa: F401
from collections.abc import AsyncIterator, Callable, Generator, Iterable, Iterator
from typing import Any

log: list[Any] = []
"""What the hot loop has computed, and what hooks have seen, in order."""

mode = "old"
"""A global that the hot loop reads, so that a trace which misses a change to it shows."""

due: Iterator[object] = iter(())
"""Each step of it does nothing, except the one that makes the case's change."""

turns = itertools.cycle((False, False, True))

depth: list[Iterator[bool]] = [itertools.cycle((True, False))]
"""Its item tells a member that recurses whether to go one level deeper."""


# Operands.


class Token:
    pass


class Text(str):
    pass


class Slotted:
    __slots__ = ("a",)


class Getter:
    def __init__(self, value: object) -> None:
        self.value = value

    def __get__(self, instance: object, owner: object = None) -> object:
        return self.value


class Accessor(Getter):
    def __set__(self, instance: object, value: object) -> None:
        self.value = value


class Context:
    def __enter__(self) -> object:
        return self

    def __exit__(self, *error: object) -> None:
        pass


class AsyncContext:
    async def __aenter__(self) -> object:
        return self

    async def __aexit__(self, *error: object) -> None:
        pass


class Pause:
    def __init__(self, items: Iterable[object]) -> None:
        self.items = items

    def __await__(self) -> Generator[object, None, object]:
        yield from self.items
        return self.items


def attempt(make: Callable[[], object]) -> object:
    try:
        return make()
    except Exception:
        return None


class Witness:
    """When it dies, it logs whether the place that held it still seems to."""

    def __init__(self, read: Callable[[], object]) -> None:
        self.read = read

    def __del__(self) -> None:
        log.append(attempt(self.read) is self)


class Onlooker:
    """When it dies, it logs the frame and the line that let go of it."""

    a = 0

    def __del__(self) -> None:
        frame = sys._getframe(1)
        log.append((frame.f_code.co_name, frame.f_lineno - frame.f_code.co_firstlineno))


class Fickle:
    """It passes for the usual int, except when it does not, so no answer of it can be kept."""

    def __hash__(self) -> int:
        return 1000

    def __eq__(self, other: object) -> bool:
        return next(turns)

    def __repr__(self) -> str:
        return f"Fickle({next(turns)})"


def refilled(container: Any) -> object:
    is_mapping = hasattr(container, "keys")
    return type(container)(dict.fromkeys(container, Fickle()) if is_mapping else [Fickle()])


def after(value: object, action: Callable[[Any], object]) -> object:
    action(value)
    return value


def derived(cls: type, names: Iterable[str] = (), member: object = None) -> Any:
    """Return a subclass with the same layout, in which `member` has each of these names."""
    return type(cls)("Derived", (cls,), {"__slots__": (), **dict.fromkeys(names, member)})


def twin(cls: type, names: Iterable[str] = (), member: object = None) -> Any:
    """Return an unrelated class with the same bases and layout."""
    members = {"__slots__": vars(cls)["__slots__"]} if "__slots__" in vars(cls) else {}
    return type(cls)("Twin", cls.__bases__, {**members, **dict.fromkeys(names, member)})


def converted(cls: type, value: object) -> object:
    """Return an instance that has got its attributes under another class, in another order."""
    made = twin(cls)()
    made.c, made.a, made.__class__ = 0, value, cls
    return made


def odd(names: Iterable[str], answer: object, base: Any = object, *arguments: object) -> Any:
    """Return an object whose methods of these names all give `answer`."""
    return type("Odd", (base,), dict.fromkeys(names, lambda *_, **__: answer))(*arguments)


def borrowing(names: Iterable[str], lender: type) -> object:
    """Return an object of an unrelated class that has taken these methods from the lender."""
    return type("Borrower", (), {name: getattr(lender, name, None) for name in names})()


def wear(cls: type) -> None:
    """Use up the version tags of a class: each lookup after a change takes a new one."""
    classes, names = [cls] * 1010, ["worn"] * 1010
    all(zip(map(setattr, classes, names, names), map(getattr, classes, names)))  # noqa: B905


def rehomed(function: Any, entries: dict[str, object], space: Any = dict) -> Any:
    """Return a function of the same code, whose globals are a copy with these entries."""
    names = space({**function.__globals__, **entries})
    made = types.FunctionType(
        function.__code__, names, None, function.__defaults__, function.__closure__
    )
    if function.__kwdefaults__:  # assigning them would take away any version that it has
        made.__kwdefaults__ = function.__kwdefaults__
    return made


def redefined(function: Any, entries: dict[str, object], space: Any = dict) -> Any:
    """As `rehomed`, but made by a definition, so that it has its code's function version."""
    made = rehomed(function, entries, space)
    if function.__closure__ or function.__defaults__ or function.__kwdefaults__:
        return made
    maker = (lambda: lambda: 0).__code__
    constants = [function.__code__ if type(c) is types.CodeType else c for c in maker.co_consts]
    return types.FunctionType(maker.replace(co_consts=tuple(constants)), made.__globals__)()


def altered(code: types.CodeType) -> types.CodeType:
    """Return the same instructions with other constants."""
    steps: dict[type, Any] = {int: 1, float: 1.0, str: "!"}
    constants = [c + steps[type(c)] if type(c) in steps else c for c in code.co_consts]
    return code.replace(co_consts=tuple(constants))


def widened(code: types.CodeType, spare: str) -> Any:
    """Return code with as many positional parameters, and a further one that it returns."""
    return eval(f"lambda {', '.join([*'abcdefg'[: code.co_argcount], spare])}: s").__code__


class Inert(int):
    """It takes any use. As a number it is small, since it often stands for a threshold."""

    def __getattr__(self, name: str) -> "Inert":
        return self

    def __call__(self, *values: object, **options: object) -> object:
        is_decorating = len(values) == 1 and isinstance(values[0], types.FunctionType | type)
        return values[0] if is_decorating else self

    def __iter__(self) -> Iterator[object]:
        return iter(())

    def __exit__(self, *error: object) -> None:
        pass

    __enter__ = __getitem__ = __call__


inert = Inert(3)
"""Takes the place of what would show a seed which tier runs it."""


# Callees.


def same(value: object) -> object:
    return value


def former(value: object, other: object = 0) -> object:
    return value


def swap(a: object, b: object) -> object:
    return b, a


def ignore(*values: object) -> None:
    pass


def closing(value: object) -> object:
    return lambda: value


def stored(key: object) -> bool:
    table = {}
    table[key] = 1
    return key in table


def relay(items: Any) -> Generator[object, object, object]:
    return (yield from items)


def passing(items: Iterable[object]) -> Iterator[object]:
    for item in items:  # noqa: UP028
        yield item


def drained(iterator: Iterator[object]) -> object:
    for _ in iterator:
        pass
    return iterator


def recovering(items: Iterable[object]) -> None:
    """Loop in a handler. No trace follows an exception, so only that can lead one to its end."""
    try:
        raise KeyError
    except KeyError:
        for _ in items:
            pass


def flatten(rows: Iterable[Iterable[object]]) -> Iterator[object]:
    for row in rows:
        yield from row


def in_pieces(items: list[object]) -> Iterator[object]:
    start = 0
    for size in itertools.cycle((3, 3, 3, 3, 3, 3, 1, 0, 2, 0)):
        if start >= len(items):
            return
        yield from items[start : start + size]
        start += size


def echo(value: object) -> Generator[object, object, None]:
    try:
        yield (yield value)
    except LookupError:
        yield "caught"


def handling(items: Any) -> Iterator[object]:
    """Delegate while an exception is being handled, and show which one is handled after that."""
    try:
        raise OSError
    except OSError:
        yield sys.exception()
        yield from items
    yield sys.exception()


def peering(items: Iterable[object]) -> Iterator[object]:
    """Return a generator that yields whether it is running, and what it gets by resuming itself."""

    def run() -> Iterator[object]:
        for _ in items:
            yield made.gi_running, made.gi_suspended, attempt(made.__next__)  # type: ignore[attr-defined]

    made = run()
    return made


def catching(items: Any) -> Iterator[object]:
    try:
        yield from items
    except Exception as error:
        yield error
    yield sys.exception()


def nested(wrap: Callable[[Any], Any], levels: int) -> object:
    return functools.reduce(lambda inner, _: wrap(inner), range(levels), iter((1000, 1.5)))


def finish(coroutine: Any) -> object:
    try:
        while True:
            coroutine.send(None)
    except StopIteration as stop:
        return stop.value


async def wait(awaitable: Any) -> object:
    return await awaitable


async def enter(manager: Any) -> object:
    async with manager as value:
        return value


async def stream(items: Iterable[object]) -> AsyncIterator[object]:
    for item in items:
        yield item


async def gather(items: AsyncIterator[object]) -> object:
    return [item async for item in items]


# Ways to deliver a change.


def tick(*ignored: object) -> int:
    next(due, 0)
    return 0


class Fuse:
    a = 0

    def __del__(self) -> None:
        next(due, 0)


def guarded() -> Iterator[None]:
    try:
        yield
    finally:
        next(due, 0)


def decoy(value: Any) -> object:
    """Return an object that takes the same store, and on which nothing relies."""
    if isinstance(value, types.FunctionType):
        return rehomed(value, {})
    return twin(value) if isinstance(value, type) else type(value)()


def owner_of(entries: dict[str, object]) -> object:
    owner = Token()
    owner.__dict__ = entries
    return owner


def switching(usual: object, once: object, rounds: int) -> Iterator[object]:
    return itertools.chain([usual] * rounds, [once], itertools.repeat(usual))


def in_thread(action: Callable[[], object]) -> None:
    thread = threading.Thread(target=action)
    thread.start()
    thread.join()


def in_handler(action: Callable[[], object]) -> None:
    signal.signal(signal.SIGUSR2, lambda *_: action())
    signal.raise_signal(signal.SIGUSR2)


def in_collection(action: Callable[[], object]) -> None:
    gc.callbacks.append(lambda phase, _: phase == "start" and action())
    gc.collect(0)
    gc.callbacks.pop()


# Changes to the interpreter.


def running(function: Any) -> Any:
    """Return the innermost frame that runs this function."""
    frame: Any = sys._getframe()
    while frame.f_code is not function.__code__:
        frame = frame.f_back
    return frame


def tracer(frame: types.FrameType, event: str, argument: Any) -> Any:
    # Whether the end of a generator is reported as an exception is up to the tier.
    is_an_end = event == "exception" and argument[0] is StopIteration
    if frame.f_code.co_filename == tracer.__code__.co_filename and not is_an_end:
        log.extend(((frame.f_lineno or 0) - frame.f_code.co_firstlineno, event))
    return tracer


def trace() -> None:
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_name != "<module>":
        frame.f_trace, frame = tracer, frame.f_back
    sys.settrace(tracer)


def monitor(name: str, function: Any = None) -> None:
    """Log one kind of event, of one function or of all."""

    def callback(code: types.CodeType, *details: Any) -> None:
        if code.co_filename == monitor.__code__.co_filename and code.co_name != "<module>":
            log.extend((code.co_name, details[0] - code.co_firstlineno * (name == "LINE")))

    monitoring = vars(sys)["monitoring"]
    event = getattr(monitoring.events, name)
    monitoring.use_tool_id(2, "program")
    monitoring.register_callback(2, event, callback)
    if function:
        monitoring.set_local_events(2, function.__code__, event)
    else:
        monitoring.set_events(2, event)


def glance(name: str) -> None:
    """Have a second tool ask for one kind of event, and disable it wherever it has come."""
    monitoring = vars(sys)["monitoring"]
    event = getattr(monitoring.events, name)
    monitoring.use_tool_id(1, "coverage")
    monitoring.register_callback(1, event, lambda *_: monitoring.DISABLE)
    monitoring.set_events(1, event)


def untrace() -> None:
    sys.settrace(None)
    sys.setprofile(None)
    if hasattr(sys, "monitoring"):
        for tool in filter(sys.monitoring.get_tool, (1, 2)):
            sys.monitoring.set_events(tool, 0)


def drop_caches() -> None:
    """Drop every executor, and the type cache with the names that it holds."""
    (vars(sys).get("_clear_internal_caches") or vars(sys)["_clear_type_cache"])()


hoard: list[object] = []


def pressure(phase: str, details: object) -> None:
    """Allocate as each collection ends, so that the next one is due at once."""
    hoard[:] = map(set, [()] * 12 * (phase == "stop"))


# Ways to run the hot loop.


def across_chunks(run: Callable[[], object]) -> None:
    """Run at one depth after another, so that each call is once the first not to fit its chunk."""

    def descend(levels: int) -> object:
        if levels < 30:
            run()
        return levels and descend(levels - 1)

    def fill() -> object:
        return descend(85)

    fill.__code__ = fill.__code__.replace(co_stacksize=130_000)
    fill()


def racing(run: Callable[[], object]) -> None:
    """Run in two threads at once. What they log is up to chance, so only a crash shows."""
    thread = threading.Thread(target=run)
    thread.start()
    run()
    thread.join()
    log.clear()


# Observers.


def settle() -> None:
    """Let go of all that one tier may rightly keep for longer than another."""
    log.clear()
    drop_caches()
    gc.collect()


def blocks() -> int:
    settle()
    return sys.getallocatedblocks()


def leftovers(values: Iterable[Any]) -> list[object]:
    """Return the next few items of each iterator among these values."""
    iterators = filter(lambda each: "__next__" in vars(type(each)), values)
    return [*map(lambda each: attempt(lambda: [*itertools.islice(each, 3)]), iterators)]


def attributes(value: object) -> object:
    return isinstance(value, type) or attempt(lambda: (len(vars(value)), vars(value)))


def call_depth() -> object:
    """Return the refusal of the lowest limit, which says how many frames CPython has counted."""
    limit = sys.getrecursionlimit()
    try:
        sys.setrecursionlimit(1)
    except RecursionError as error:
        return str(error)
    sys.setrecursionlimit(limit)  # only a build that has lost count accepts it
    return __import__("_testinternalcapi").get_recursion_depth()


def open_ledger(values: list[object]) -> tuple[list[object], list[int]]:
    """Count the references to these values, leaving out those that the whole process shares."""
    gc.collect()
    is_private = map((99).__gt__, map(sys.getrefcount, values))
    values[:] = [*itertools.compress(values, is_private)]
    return values, [*map(sys.getrefcount, values)]


def close_ledger(watched: list[object], counts: list[int], few: int = 0) -> list[int]:
    """Return the changes of those counts that have changed, but for a callable's gain of a few."""
    changes = [*map(operator.sub, map(sys.getrefcount, watched), counts)]
    sizes = map((1 << 32).__rmod__, changes)  # of which any loss has a large one
    allowed = map(few.__mul__, map(callable, watched))
    return [*itertools.compress(changes, map(operator.gt, sizes, allowed))]
