"""Where an operation runs: where its operands live, how its frame is entered, and in what loop.

None of these changes what the operation computes. Each changes how it is compiled or traced.
"""

from enum import StrEnum
from typing import NamedTuple


class Home(StrEnum):
    """Where an operand lives."""

    LOCAL = "a local"
    CELL = "a cell"
    ATTRIBUTE = "an attribute"
    ASSIGNED_GLOBAL = "a global that the loop assigns"
    GLOBAL = "a global"
    CONSTANT = "a constant"
    TEMPORARY = "a temporary"

    @property
    def comes_with_rows(self) -> bool:
        """Whether each round gets it anew, so that other values can follow the warm-up."""
        return self not in (Home.GLOBAL, Home.CONSTANT, Home.TEMPORARY)


class Route(NamedTuple):
    """A way to enter the frame that runs the operation.

    In both templates `$taken` lists the variables that the frame needs, and `$given` those that it
    gives back. `$body` is the operation.
    """

    name: str
    call: str
    definition: str = ""
    function: str = "work"
    """An expression for the function whose frame is entered."""


def _function(name: str, call: str, parameters: str = "$taken", more: str = "") -> Route:
    definition = f"def work({parameters}):\n    $body\n    return $given\n{more}"
    return Route(name, f"$given = {call}", definition)


def _member(
    name: str, call: str, member: str, parameters: str = "self, $taken", more: str = ""
) -> Route:
    classes = f"""
class Base:
    {member}
class Entry(Base):
    def above(self, $taken):
        return super().run($taken)
entry = Entry()
{more}"""
    return _function(name, call, parameters, classes)


def _generator(name: str, call: str, start: str = "") -> Route:
    return Route(name, call, f"{start}def work($taken):\n    $body\n    yield $given")


def _block(name: str, statement: str) -> Route:
    return Route(name, statement, function="")


_WRAPPED = {
    "method": "work",
    "static method": "staticmethod(work)",
    "class method": "classmethod(work)",
}
_REACHED = {"an instance": "entry.run($taken)", "super()": "entry.above($taken)"}

INLINE = _block("none", "$body")
ROUTES = (
    _function("a function", "work($taken)"),
    _function("a function with a default", "work($taken)", "$taken, spare=0"),
    _function("keywords", "work($keywords)"),
    _function("a starred call", "work(*[$taken])"),
    _function("a call from C", "operator.call(work, $taken)"),
    _function("a function with other globals", "work($taken)", more="work = redefined(work, {})"),
    _function(
        "a bound method", "bound($taken)", "self, $taken", "bound = types.MethodType(work, 0)"
    ),
    *(
        _member(
            f"a {kind} through {way}",
            call,
            f"run = {wrapped}",
            "$taken" if "static" in kind else "self, $taken",
        )
        for kind, wrapped in _WRAPPED.items()
        for way, call in _REACHED.items()
    ),
    _member("a method through its class", "Entry.run(entry, $taken)", "run = work"),
    _member("a class method through its class", "Entry.run($taken)", "run = classmethod(work)"),
    _member("a method with keywords", "entry.run($keywords)", "run = work"),
    _member(
        "a method whose lookup stays generic",
        "entry.run($taken)",
        "run = work",
        more="vars(entry)[0] = 0",
    ),
    _member("__call__", "entry($taken)", "__call__ = work"),
    _member("__getitem__", "entry[$taken,]", "__getitem__ = lambda self, p: work(*p)", "$taken"),
    _function(
        "a metaclass",
        "Entry($taken)",
        "cls, $taken",
        "Entry = odd((), 0, type, '', (), {})\ntype(Entry).__call__ = work",
    ),
    Route(
        "a property",
        "entry.taken = $taken,\n$given = entry.run",
        "def work(self):\n    $taken, = self.taken\n    $body\n    return $given\n"
        "class Entry:\n    run = property(work)\nentry = Entry()",
    ),
    Route(
        "a constructor",
        "$given = Entry($taken).given",
        "def work(self, $taken):\n    $body\n    self.given = $given\n"
        "class Entry:\n    __init__ = work",
    ),
    _block("a closure", "def inner():\n    $body\n    return $given\n$given = inner()"),
    _generator("a generator", "for $given in work($taken):\n    pass"),
    _generator("a generator resumed from C", "[($given)] = work($taken)"),
    _generator("delegation", "for $given in relay(work($taken)):\n    pass"),
    _generator("an async generator", "[($given)] = finish(gather(work($taken)))", "async "),
    Route(
        "a coroutine",
        "$given = finish(wait(work($taken)))",
        "async def work($taken):\n    await Pause((0,))\n    $body\n    return $given",
    ),
    _block("a with block", "with Context():\n    $body"),
    _block("a finally block", "try:\n    $body\nfinally:\n    out += ()"),
    _block("a handler", "try:\n    raise KeyError\nexcept KeyError:\n    $body"),
    _block("an inner loop", "for _ in 0, 1:\n    $body"),
    _block("an inner loop over a generator", "for _ in passing((0,)):\n    $body"),
)


class Loop(NamedTuple):
    """A way to run `$round` for each of `rows`, which binds `$row`. It defines `hot(rows)`."""

    name: str
    definition: str
    function: str = "hot"
    """The function that holds the round."""


def _plain(name: str, loop: str) -> Loop:
    body = loop.replace("\n", "\n    ")
    return Loop(name, f"def hot(rows):\n    $entry\n    {body}")


def _resumed(name: str, driver: str, end: str, start: str = "") -> Loop:
    """The loop is in a generator or a coroutine, whose rounds finish with `end`."""
    frame = f"{start}def frame(rows):\n    $entry\n    for $row in rows:\n        $round\n{end}"
    return Loop(name, f"{frame}\ndef hot(rows):\n    {driver}", "frame")


_EXHAUST = "for _ in {}:\n        pass".format
_YIELDS, _AWAITS = "        yield", "        await Pause((0,))"
_CONSUMED = "finish(gather(frame(rows)))"
_AWAITED = "for _ in types.coroutine(relay)(gather(frame(rows))):\n        pass"

FOR_LOOP = _plain("a list", "for $row in rows:\n    $round")
LOOPS = (
    _plain("a range", "for i in range(len(rows)):\n    $row = rows[i]\n    $round"),
    _plain("a counter", "i = 0\nwhile i < len(rows):\n    $row = rows[i]\n    i += 1\n    $round"),
    _plain("a tuple", "for $row in tuple(rows):\n    $round"),
    _plain("an iterator of C", "for $row in itertools.chain(rows):\n    $round"),
    _plain("a generator", "for $row in passing(rows):\n    $round"),
    _plain("a delegating generator", "for $row in in_pieces(rows):\n    $round"),
    _plain(
        "two levels",
        "for i in range(0, len(rows), 4):\n    for $row in rows[i:i + 4]:\n        $round",
    ),
    _plain(
        "a handler",
        "try:\n    raise OSError\nexcept OSError:\n    for $row in rows:\n        $round",
    ),
    Loop(
        "calls from C",
        "def frame(row):\n    $entry\n    $row = row\n    $round\n"
        "def hot(rows):\n    any(map(frame, rows))",
        "frame",
    ),
    _resumed("a generator that a loop resumes", _EXHAUST("frame(rows)"), _YIELDS),
    _resumed("a generator that C resumes", "any(frame(rows))", _YIELDS),
    _resumed("a generator that is delegated to", _EXHAUST("relay(frame(rows))"), _YIELDS),
    _resumed("a coroutine", "finish(frame(rows))", _AWAITS, "async "),
    *(
        _resumed(f"an async generator that {does}, {way}", driver, end, "async ")
        for does, end in {"yields": _YIELDS, "awaits": f"{_AWAITS}\n    yield"}.items()
        for way, driver in {"sent to": _CONSUMED, "delegated to": _AWAITED}.items()
    ),
)


class Handler(StrEnum):
    """Where the errors of a round are caught."""

    ROUND = "round"
    STEP = "step"
    CALLER = "caller"


class Layout(NamedTuple):
    """Anything else about the program."""

    name: str
    prelude: str = ""
    """Runs before the program's functions are defined."""
    entry: str = ""
    """Runs as the hot function starts."""
    top: str = ""
    """Runs as each round starts."""
    run: str = "hot(rows)"
    handler: Handler = Handler.ROUND
    splits_lines: bool = False
    collects_often: bool = False
    uses_threads: bool = False


_EAGER_COLLECTOR = "gc.set_threshold(5, 10**6, 10**6)"
_COUNT_BLOCKS = """\
hot(rows)
hoard[:] = [blocks()]
hot(rows[:1] * 1500)
log.append(blocks() - hoard[0] > 750)"""

PLAIN_LAYOUT = Layout("plain")
PRIVATE_BUILTINS = Layout("private builtins", prelude="__builtins__ = dict(vars(builtins))")
COUNTING_BLOCKS = Layout("memory blocks counted", run=_COUNT_BLOCKS)
SIDE_TRACES = Layout("rounds enough for side traces", run="hot(rows[:1] * 150)\nhot(rows)")
RENEWED = Layout(
    "code that is replaced again and again",
    run="for _ in range(10):\n    hot(rows)\n    hot.__code__ = hot.__code__.replace()",
)
RACING = Layout("two threads at once", run="racing(lambda: hot(rows * 9))", uses_threads=True)
"""Only for a free-threaded build."""
LAYOUTS = (
    Layout("a long body", entry="pad = 1", top="; ".join(["pad = -pad"] * 90)),
    Layout("a long jump", top="if log is None: pad = " + " + ".join(["log"] * 130)),
    Layout("some more locals", entry=" = ".join(f"pad{n}" for n in range(14)) + " = 0"),
    Layout("hundreds of locals", entry=" = ".join(f"pad{n}" for n in range(260)) + " = 0"),
    Layout("many names", entry="if log is None: log" + "".join(f".pad{n}" for n in range(130))),
    Layout(
        "many constants", entry="if log is None: log" + "".join(f" + {n}.25" for n in range(260))
    ),
    Layout("a deep stack", top="pad = " + "(log, " * 12 + "0" + ")" * 12),
    Layout("statements over several lines", splits_lines=True),
    Layout("a handler for each step", handler=Handler.STEP),
    Layout(
        "no handler in the loop",
        run="try:\n    hot(rows)\nexcept Exception as error:\n    log.append(error)",
        handler=Handler.CALLER,
    ),
    PRIVATE_BUILTINS,
    Layout("an eager collector", prelude=_EAGER_COLLECTOR, collects_often=True),
    Layout(
        "a collection always due",
        prelude=f"gc.callbacks.append(pressure)\n{_EAGER_COLLECTOR}",
        collects_often=True,
    ),
    Layout("another thread", run="in_thread(lambda: hot(rows))", uses_threads=True),
    Layout("the end of the data stack", run="hot(rows)\nacross_chunks(lambda: hot(rows[:3]))"),
    *(SIDE_TRACES, COUNTING_BLOCKS),
)
