"""Changes to what warm code relies on, when they come, and what delivers them.

A change is a statement about a *place*: something that the hot loop reaches. In a statement, `$it`
is the place's object, `$name` the member or variable that the loop uses there, and `$other` a
value that can take the place of that.
"""

import re
from enum import Enum, StrEnum, auto
from functools import cache
from typing import NamedTuple

from fuzzvm.generate.catalogue import objects
from fuzzvm.generate.catalogue.library import names_needed
from fuzzvm.generate.catalogue.operations import RELEASES
from fuzzvm.generate.catalogue.templates import fill

_WRITTEN = re.compile(r"\$it\.(__\w+__) = |(signal|wear|f_locals)")


class Sort(StrEnum):
    """What a place holds, which decides how it can be changed."""

    INSTANCE = "instance"
    MEMBER = "member"
    """An instance that a class holds."""
    SPECIAL = "special method"
    """An instance whose class has, or could get, a special method that the loop looks for."""
    VARIABLE = "variable"
    CLASS = "class"
    FUNCTION = "function"
    NAMESPACE = "namespace"
    BUILTIN = "builtin"
    LOOP = "loop"
    RECURSION = "recursion"
    """It goes past the limit."""
    NESTING = "nesting"
    """It stays within the limit."""
    INTERPRETER = "interpreter"


class Place(NamedTuple):
    role: str
    """What it is to the case, in words."""
    sort: str
    """A `Sort`, or the kind of a builtin value."""
    expression: str = ""
    name: str = "a"
    other: str = "41"


class Change(NamedTuple):
    place: Place
    template: str

    @property
    def statement(self) -> str:
        place = self.place
        return fill(self.template, it=place.expression, name=place.name, other=place.other)

    @property
    def is_a_store(self) -> bool:
        """Whether it is one plain store to its place, which a loop can make in each round."""
        sorts = Sort.INSTANCE, Sort.CLASS, Sort.FUNCTION, Sort.NAMESPACE
        return self.place.sort in sorts and self.template == CHANGES[self.place.sort][0]

    @property
    def is_instrumenting(self) -> bool:
        return _is_instrumenting(self.template)

    @property
    def label(self) -> str:
        """Its name, which is the same wherever it is made. What it writes to comes first."""
        return _label(self.place.sort, self.template)


@cache
def _label(sort: str, template: str) -> str:
    statement = fill(template, it="it", name="a", other="new").replace("\n", "; ")
    written = _WRITTEN.search(template)
    topic = f"{sort} {written[1] or written[2]}" if written else sort
    return f"{'instrumentation' if _is_instrumenting(template) else topic}: `{statement}`"


def _is_instrumenting(template: str) -> bool:
    return not names_needed(template).isdisjoint({"tracer", "monitor", "glance"})


REBINDING = '$it["$name"] = $other'

_LOOKUP_HOOKS = "__getattribute__", "__getattr__", "__get__", "__new__", "__call__", "__iter__"
_SILENT_HOOKS = "__setattr__", "__set__", "__init__", "__del__"

SIGNAL = "a pending signal"
"""As a change, leaves a signal pending without running any Python code: see `printing`."""

TRACERS = "trace()", "sys.setprofile(tracer)"
"""Between them, these ask for nearly every kind of event."""

CHANGES: dict[str, tuple[str, ...]] = {
    Sort.INSTANCE: (
        "$it.$name = $other",
        "del $it.$name",
        *objects.STORAGES.values(),
        objects.CROWDING,
        "vars($it)[0] = 0\n$it.$name = $other",
        "$it.__dict__ = {}",
        '$it.__dict__ = {0: 0, "b": 2, "c": 3, "$name": $other}',
        "$it.__dict__ = odd(['__getitem__', '__setitem__'], 41, dict, vars($it))",
        "$it.c = 0",
        'vars($it)["$name"] = $other',
        'vars($it)[Text("$name")] = $other',
        'vars($it).pop("$name")',
        "vars($it).clear()\n$it.c = 0\n$it.$name = $other",
        '$it.__dict__ = {"c": 0, "$name": $other}',
        '$it.__class__ = derived(type($it), ["$name"], $other)',
        '$it.__class__ = derived(type($it), ["$name"], property(lambda _: $other))',
        '$it.__class__ = twin(type($it), ["$name"], $other)',
    ),
    Sort.MEMBER: ('$it.__class__ = derived(type($it), ["__get__"], lambda *_: $other)',),
    Sort.SPECIAL: (
        '$it.__class__ = derived(type($it), ["$name"], $other)',
        "type($it).$name = $other",
    ),
    Sort.VARIABLE: ('running($it).f_locals["$name"] = $other',),
    Sort.CLASS: (
        "$it.$name = $other",
        "del $it.$name",
        "$it.c = 0",
        "$it.$name = property(lambda _: $other)",
        "$it.$name = None",
        "wear($it)\n$it.$name = $other",
        *(f"$it.{hook} = lambda *_: $other" for hook in _LOOKUP_HOOKS),
        *(f"$it.{hook} = lambda *_: log.append(0)" for hook in _SILENT_HOOKS),
        "$it.__init__ = lambda self, q: None",
        "$it.__bool__ = lambda _: False",
        '$it.__bases__ = (twin($it.__base__, ["$name"], $other),)',
        '$it.__class__ = derived(type($it), ["$name"], property(lambda _: $other))',
    ),
    Sort.FUNCTION: (
        "$it.__code__ = (lambda *_, **__: 41).__code__",
        "$it.__code__ = altered($it.__code__)",
        "$it.__code__ = $it.__code__.replace()",
        "$it.__code__ = (lambda *_: (yield 41)).__code__",
        *(f'$it.__code__ = widened($it.__code__, "{spare}")' for spare in ("s", "*s", "*, s")),
    ),
    Sort.NAMESPACE: (
        REBINDING,
        "$it.update($name=$other)",
        '$it.__ior__({"$name": $other})',
        '$it[Text("$name")] = $other',
        'del $it["$name"]',
        '$it.pop("$name")',
        '$it["$name"] = [$it.pop("$name"), $other][1]',
        "$it is globals() or $it.clear()",  # the observers need the program's own
        '$it["c"] = 0\n$it["$name"] = $other',
        '$it.update(dict.fromkeys(map(str, range(99))))\n$it["$name"] = $other',
    ),
    Sort.BUILTIN: (
        'globals()["$name"] = $other',
        'globals().setdefault("$name", $other)',
        'hot.__builtins__["$name"] = $other',
        'del hot.__builtins__["$name"]',
        'hot.__builtins__["$name"] = [hot.__builtins__.pop("$name"), $other][1]',
    ),
    Sort.LOOP: (
        "$it.__code__ = altered($it.__code__)",
        *(
            f'{how}($it, {{"mode": "new", "$name": $other}})(rows[:4])'
            for how in ("rehomed", "redefined")
        ),
        'redefined($it, {}, derived(dict, ["__getitem__"], lambda *_: log))(rows[:4])',
        'redefined($it, {"__builtins__": dict(reversed(vars(builtins).items()))})(rows[:4])',
    ),
    # So few frames fit one chunk of the data stack, so a call that does not check gets through.
    Sort.RECURSION: ("sys.setrecursionlimit(50)\ndepth[0] = itertools.repeat(True, 60)",),
    Sort.INTERPRETER: (
        SIGNAL,
        "gc.collect()",
        "drop_caches()",
        *TRACERS,
    ),
}
"""By sort of place. The first of each is the most direct way to make the loop find something else.

`reflection` adds what each builtin type lets be written, and the events that can be monitored.
"""

WITHIN_THE_LIMIT = "sys.setrecursionlimit(300)\ndepth[0] = itertools.repeat(True, 170)"
"""A tier that counts a frame twice meets the limit."""

WATCHED = Place("a global that the loop reads", Sort.NAMESPACE, "globals()", "mode", '"new"')


class Anchor(Enum):
    """What a moment is counted from."""

    START = auto()
    LOOP_THRESHOLD = auto()
    """The round in which a loop gets its executor."""
    ENTRY_THRESHOLD = auto()
    """The call in which a function gets one."""
    WARM = auto()
    """The end of the warm-up."""


class Moment(NamedTuple):
    name: str
    anchor: Anchor = Anchor.WARM
    offset: int = 0
    """In rounds."""
    is_in_loop: bool = True
    """False if the change comes between two calls of the hot function, and needs no delivery."""
    rounds_after: int = 5
    has_side_trace: bool = False


AFTER_THE_LOOP = Moment("after the loop", is_in_loop=False)
IN_THE_TRACE = Moment("in the trace")
WHILE_TRACED = Moment("at the loop's threshold-1", Anchor.LOOP_THRESHOLD, -1)
"""The round that a trace is made from."""
BEFORE_A_LAST_ROUND = Moment("before a last round", is_in_loop=False, rounds_after=1)
"""Instrumenting lets `cold` specialize again on some builds, but not within one round."""
MOMENTS = (
    *(AFTER_THE_LOOP, IN_THE_TRACE, BEFORE_A_LAST_ROUND),
    Moment("before warming", Anchor.START, is_in_loop=False),
    Moment("as sites specialize", Anchor.START, 1),
    Moment("in a side trace", has_side_trace=True),
    *(Moment(f"at the loop's threshold{n:+}", Anchor.LOOP_THRESHOLD, n) for n in range(-3, 2)),
    *(Moment(f"at a function's threshold{n:+}", Anchor.ENTRY_THRESHOLD, n) for n in range(-2, 1)),
)


class Delivery(NamedTuple):
    name: str
    trigger: str = "next(due, 0)"
    """What each round runs, to take one step of `due`."""
    action: str = "change"
    """What that step calls when the moment has come."""
    feature: objects.Feature | None = None
    """If an operand takes the step in the place of a trigger, what has it do so."""
    targets: str = ""
    """If each round makes the change itself: what it changes as a rule, and at the moment."""


def _through(helper: str) -> str:
    return f"functools.partial({helper}, change)"


# In each, a finalizer takes the step.
_RELEASES = (
    *(each.replace("It", "Fuse") for each in RELEASES),
    *("next(guarded())", "t = Token()\nu = weakref.ref(t, tick)\nt = None"),
)
C_CALL = Delivery("a call of C")
BY_HOOK = Delivery("the operand's member", "", feature=objects.TICKS)
BY_DYING_OPERAND = Delivery("the operand's finalizer", "", feature=objects.FINALIZER_TICKS)
BY_COLLECTOR = Delivery("the collector", action=_through("in_collection"))
IN_LINE = Delivery("the loop's own store", "$change", targets="decoy($it), $it")
BY_ALIAS = Delivery(
    "the loop's own store to an attribute",
    "next(due).$name = $other",
    targets="owner_of(dict($it)), owner_of($it)",
)
DELIVERIES = (
    *(C_CALL, BY_HOOK, BY_DYING_OPERAND),
    *(IN_LINE, BY_ALIAS),
    Delivery("a callee", "tick()"),
    Delivery("an iterator of C", "for t in due:\n    break"),
    Delivery("a thread", action=_through("in_thread")),
    Delivery("a signal handler", action=_through("in_handler")),
    BY_COLLECTOR,
    *(Delivery(f"a finalizer in `{'; '.join(each.splitlines())}`", each) for each in _RELEASES),
)
