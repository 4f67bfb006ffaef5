"""Objects that are made for an operation, as products of features.

Each has one member that the operation uses, its *hook*. The plain object is an instance whose class
holds that member. A feature changes one thing about it, and features of different dimensions
combine. For an operand `x` the classes are `X`, `XBase` and `XMeta`, the member's function is
`x_member`, and what it gives is `x_answer`.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from fuzzvm.generate.catalogue.templates import fill, lines


class Hook(NamedTuple):
    """A member of an operand that an operation uses."""

    name: str
    arguments: int | None = None
    """How many it is called with, besides the object. None if it is only read or written."""
    answer: str = "1.5"
    """An expression for a result that the operation accepts."""
    other_answer: str = "41"
    is_used_up: bool = False
    """Whether the answer has to be made anew for each call, as an iterator has."""

    @property
    def replacement(self) -> str:
        """An expression for another member that can take this one's place."""
        is_called = self.arguments is not None
        return f"(lambda *_, **__: {self.other_answer})" if is_called else self.other_answer


UNUSED = Hook("unused")
"""For an operation that looks for no member, but may still depend on the object's class."""


class Feature(NamedTuple):
    dimension: str
    name: str
    text: str = ""
    """A template, whose use depends on the dimension."""
    detail: str = ""
    hooks: tuple[str, ...] = ()
    """The hooks that it suits. If there are none, it suits all."""


class Instance(NamedTuple):
    hook: Hook
    features: frozenset[Feature] = frozenset()

    @property
    def kind(self) -> str:
        return "object"

    def having(self, feature: Feature) -> "Instance":
        others = (each for each in self.features if each.dimension != feature.dimension)
        return Instance(self.hook, frozenset([*others, feature]))

    def feature(self, dimension: str) -> Feature:
        own = (each for each in self.features if each.dimension == dimension)
        return next(own, None) or _PLAIN.get(dimension) or Feature(dimension, "")


def _dimension(name: str, texts: dict[str, str], hooks: tuple[str, ...] = ()) -> list[Feature]:
    return [Feature(name, label, text, hooks=hooks) for label, text in texts.items()]


_NAMED, _CALLED = ("a",), ("__call__",)

# What the operand is. The text makes it from its class, `cls`.
INSTANCE = Feature("holder", "an instance", "cls($arguments)")
CLASS = Feature("holder", "a class", "cls", hooks=_NAMED)
CONSTRUCTOR = Feature("holder", "a class with __init__", "cls", "__init__", _CALLED)
_ALLOCATOR = Feature("holder", "a class with __new__", "cls", "__new__", _CALLED)
OF_METACLASS = Feature("holder", "a class whose metaclass has the member", "cls")
MODULE = Feature("holder", "a module", 'cls("m")', hooks=_NAMED)
FUNCTION = Feature("holder", "a function", "$function", hooks=_CALLED)
_BOUND = Feature("holder", "a bound method", "cls($arguments).__call__", hooks=_CALLED)
_HOLDERS = CLASS, CONSTRUCTOR, _ALLOCATOR, OF_METACLASS, MODULE, FUNCTION, _BOUND

# How the class holds the member. `$found` is what a lookup has to find: the answer, or a function
# that gives it. `$getter` is a function with the parameters in `detail`, and returns `$found`.
_IN_CLASS = Feature("member", "a class attribute", "$hook = $found")
_CLASS_METHOD = Feature("member", "a class method", "$hook = classmethod($function)")
_METHOD = Feature("member", "a method", "$hook = $function", hooks=_NAMED)
_IN_INSTANCE = Feature("member", "an instance attribute", hooks=_NAMED)
_SLOT = Feature("member", "a slot", hooks=_NAMED)
_EMPTY_SLOT = Feature("member", "an empty slot", hooks=_NAMED)
_OWN_KIND = Feature("member", "an instance of its own class", hooks=_NAMED)
PROPERTY = Feature("member", "a property", "$hook = property($getter, ignore, ignore)", "self")
_MEMBERS = (
    *(_METHOD, _CLASS_METHOD, _IN_INSTANCE, _SLOT, _EMPTY_SLOT, _OWN_KIND, PROPERTY),
    Feature("member", "from __getattr__", "__getattr__ = $getter", "self, name", _NAMED),
    Feature("member", "from __getattribute__", "__getattribute__ = $getter", "self, name", _NAMED),
    Feature("member", "behind __setattr__", "__setattr__ = $getter", "self, name, value", _NAMED),
    *_dimension(
        "member",
        {
            "a static method": "$hook = staticmethod($function)",
            "a descriptor": "$hook = Getter($found)",
            "a data descriptor": "$hook = Accessor($found)",
            "another class's slot": "$hook = Slotted.a",
            "another type's slot wrapper": "$hook = int.__add__",
            "another type's method": "$hook = list.append",
            "a builtin function": "$hook = abs",
            "a class": "$hook = Getter",
            "None": "$hook = None",
            "missing": "",
        },
    ),
)

_OBJECTS = _dimension("answer", {"an object": "Token()", "a module": 'types.ModuleType("m")'})
"""Answers whose own class can be changed."""
_ANSWERS = _OBJECTS + _dimension(
    "answer",
    {
        "of a subclass": 'odd(["__add__"], 41, type($answer), $answer)',
        "an int": "1000",
        "zero": "0",
        "None": "None",
        "a string": '"a b"',
        "NotImplemented": "NotImplemented",
    },
)
_RETURNS_GLOBAL = Feature("body", "returns a global", "return $global")
_RETURNS_CONSTANT = Feature("body", "returns a constant", "return $answer")
_YIELDS = Feature("body", "is a generator", "yield $global\nyield $last")
_ERRORS = "AttributeError", "KeyError", "IndexError", "TypeError", "StopIteration"
_BODIES = (
    _RETURNS_CONSTANT,
    *_dimension("body", {f"raises {name}": f"raise {name}" for name in _ERRORS}),
    *(
        Feature("body", f"raises a subclass of {name}", f"raise derived({name})")
        for name in ("AttributeError", "KeyError", "StopIteration")
    ),
    *_dimension(
        "body",
        {
            "raises now and then": "if next(turns):\n    raise ValueError\nreturn $global",
            "returns its argument": "return $last",
            # Before a branch the argument is loaded as a reference, and not merely borrowed.
            "computes with its argument": "t = $last + ($global if mode else 0)\nreturn $last",
            "unpacks its argument": "t, u = $last if mode else ()\nreturn $last",
            "captures its argument": "return (lambda: ($last, $global))()[1]",
            "calls a builtin": "return abs(-7)",
            "handles an error": "try:\n    raise KeyError\nexcept KeyError:\n    return $global",
        },
    ),
    _YIELDS,
)

TICKS = Feature("effect", "delivers the change", "next(due, 0)")
RECURSES = Feature("effect", "recurses", "if next(depth[0], 0):\n    $again")
_EFFECTS = (
    RECURSES,
    *_dimension(
        "effect",
        {
            "logs its call": "log.append(0)",
            "reads its caller's line": (
                "log.append(sys._getframe(1).f_lineno - sys._getframe(1).f_code.co_firstlineno)"
            ),
            "reads its caller's locals": "log.append(len(sys._getframe(1).f_locals))",
            "reads the handled error": "log.append(type(sys.exception()))",
        },
    ),
)
# Parameters beyond those that the caller passes. Each takes another way to call.
_SIGNATURES = _dimension(
    "signature",
    {"a default": "s=5", "keyword-only": "*, s=5", "variadic": "*s, **k", "one too many": "s"},
)
ELSEWHERE = Feature("origin", "has other globals", "$function = redefined($function, {})")
_ORIGINS = (
    ELSEWHERE,
    Feature("origin", "has no version", "$function = rehomed($function, {})"),
    Feature("origin", "has had its code replaced", "$function.__code__ = $function.__code__"),
)

_INHERITED = Feature("position", "in a base class")
_OVERRIDDEN = Feature("position", "reached through super()")
_GRAFTED = Feature("position", "in a class that mro() adds")
_REBASED = Feature("position", "in a base class that was assigned later")
_MIXED_IN = Feature("position", "in a second base class")

_METACLASSES = _dimension(
    "metaclass",
    {
        "empty": "pass",
        "has the same member": "$written = $replacement",
        "has it as a property": "$written = property(lambda cls: $replacement)",
        "has __getattribute__": "def __getattribute__(cls, name):\n    return $replacement",
        "has __instancecheck__": "def __instancecheck__(cls, other):\n    return False",
    },
)
_LAYOUTS = _dimension(
    "storage layout",
    {"no attributes": "", "slots": '"b", "__weakref__",', "slots and a dict": '"b", "__dict__",'},
)

STORAGES = {
    "has its dict replaced": 'setattr($it, "__dict__", {"c": 0})',
    "has a dict with other keys": 'setattr($it, "__dict__", {0: 0})',
    "has a dict subclass": 'setattr($it, "__dict__", odd((), 0, dict))',
    "has its dict deleted": 'delattr($it, "__dict__")',
    "has its dict materialized": "vars($it)",
    "has its dict cleared": "vars($it).clear()",
    "has a key that is no string": "vars($it).update({0: 0})",
}
"""Each moves an instance's attributes out of the values that it has inline."""
CROWDING = "vars($it).update(dict.fromkeys(map(str, range(40))))"
_HISTORIES = _dimension("storage history", STORAGES | {"has many attributes": CROWDING})
_SHADOWS = _dimension(
    "own entry",
    {
        "assigned": "$it.a = $replacement",
        "put in its dict": 'vars($it)["a"] = $replacement',
        "with special names": "vars($it).update(__class__=41, __doc__=41, __name__=41)",
    },
    _NAMED,
)

FINALIZER_TICKS = Feature("other hook", "a __del__ that delivers", "__del__ = tick")
FINALIZER_LOGS = Feature("other hook", "__del__", "def __del__(self):\n    log.append(0)")
_OTHER_HOOKS = _dimension(
    "other hook",
    {
        "__getattr__": "def __getattr__(self, name):\n    return $replacement",
        "__getattribute__": "def __getattribute__(self, name):\n    return $replacement",
        "__setattr__": "def __setattr__(self, name, value):\n    log.append(name)",
        "__new__": "def __new__(cls, *p, **q):\n    log.append(0)\n    return object.__new__(cls)",
        "__bool__": "def __bool__(self):\n    return False",
        "__len__": "def __len__(self):\n    return 0",
        "__eq__": "def __eq__(self, other):\n    return True\ndef __hash__(self):\n    return 1",
        "__get__": "def __get__(self, *p):\n    return $replacement",
        "__missing__": "def __missing__(self, key):\n    return 41",
        "__class__": "__class__ = int",
        "__name__": "__name__ = 41",
    },
)
_PASTS = _dimension(
    "class history",
    {
        "has run out of versions": "wear($Class)",
        "has a base that has run out of versions": "wear($Base)",
        "is abstract": '$Class.__abstractmethods__ = ("a",)',
    },
)

FEATURES = (
    *(
        *_HOLDERS,
        *_MEMBERS,
        _INHERITED,
        _OVERRIDDEN,
        _GRAFTED,
        _MIXED_IN,
        _REBASED,
        *_LAYOUTS,
        *_HISTORIES,
    ),
    *(
        *_SHADOWS,
        *_METACLASSES,
        *_OTHER_HOOKS,
        FINALIZER_LOGS,
        *_PASTS,
        *_ANSWERS,
        *_BODIES,
        *_EFFECTS,
    ),
    *(*_SIGNATURES, *_ORIGINS),
)
"""`reflection` adds the builtin types that can be extended, as features of the dimension `base`."""
SHAPES = *_HOLDERS, *_MEMBERS, _INHERITED, *_LAYOUTS, *_HISTORIES, *_SIGNATURES
"""The features that can lead an operation to another specialization."""

_PLAIN = {each.dimension: each for each in (INSTANCE, _IN_CLASS, _RETURNS_GLOBAL)}
_OF_THE_FUNCTION = "body", "effect", "signature", "origin"
_OF_THE_ANSWER = "answer", "body", "effect", "signature", "other hook"
_OF_THE_INSTANCE = "storage history", "own entry"
# What has to stand beside a special method for it to be reached, or for a loop over it to end.
_COMPANIONS = {
    "__enter__": "__exit__ = ignore",
    "__exit__": "__enter__ = same",
    "__aenter__": "__aexit__ = lambda *_: Pause(())",
    "__aexit__": "__aenter__ = lambda _: Pause(())",
    "__getitem__": "__iter__ = None",
    "__next__": "__iter__ = same",
}


def base_feature(name: str, expression: str, arguments: str) -> Feature:
    return Feature("base", name, expression, arguments)


def suits(feature: Feature, instance: Instance) -> bool:
    """Return whether the object lacks this dimension, and the feature would make a difference."""
    holder = instance.feature("holder")
    if feature.hooks and instance.hook.name not in feature.hooks:
        return False
    if any(each.dimension == feature.dimension for each in instance.features):
        return False
    if feature == _YIELDS and instance.hook.name == "__next__":  # it could never stop
        return False
    if feature.dimension in _OF_THE_FUNCTION:
        return has_function(instance)
    if feature.dimension in _OF_THE_INSTANCE:
        return holder in (INSTANCE, MODULE)
    return holder != FUNCTION or feature.dimension == "answer"


def is_structural(feature: Feature) -> bool:
    """Return whether it bears on what a later change does, and not only on the answer."""
    return feature in (RECURSES, *_OBJECTS) or feature.dimension not in _OF_THE_ANSWER


def bears_on_lookup(feature: Feature) -> bool:
    """Return whether the specializer can see it, without running the member."""
    return not is_behaviour(feature) and (feature.dimension != "answer" or feature in _OBJECTS)


def is_behaviour(feature: Feature) -> bool:
    """Return whether it is something that the member's function does when it is called."""
    return feature.dimension in ("body", "effect")


def has_function(instance: Instance) -> bool:
    """Return whether the member is a function, or runs one."""
    member = instance.feature("member")
    return instance.hook.arguments is not None or "$function" in member.text or bool(member.detail)


def holds_an_instance(instance: Instance) -> bool:
    """Return whether the member is an object whose own class can be changed."""
    member, answer = instance.feature("member"), instance.feature("answer")
    is_read = instance.hook.arguments is None
    return member == _OWN_KIND or (member == _IN_CLASS and answer in _OBJECTS and is_read)


class Names(NamedTuple):
    """The globals that an operand's object is made of."""

    cls: str
    base: str
    metaclass: str
    function: str
    answer: str
    maker: str


def names_for(operand: str) -> Names:
    cls = operand.upper()
    return Names(
        cls, f"{cls}Base", f"{cls}Meta", f"{operand}_member", f"{operand}_answer", f"make_{operand}"
    )


def member_name(instance: Instance) -> str:
    """Return the name under which a class holds the member. Calling a class runs another."""
    return instance.feature("holder").detail or instance.hook.name


def has_metaclass(instance: Instance) -> bool:
    has_one = instance.feature("metaclass").name
    return bool(has_one) or not {OF_METACLASS, _GRAFTED}.isdisjoint(instance.features)


def probes_for(operand: str, instance: Instance) -> tuple[str, ...]:
    """Return objects that pass most of the checks that this one passes, and fail one.

    None of them adds to the keys that the instances of its class share, which would keep the
    operation from specializing.
    """
    names, other = names_for(operand), instance.hook.replacement
    if instance.feature("holder") == FUNCTION:
        return (*(f"{how}(x, {{'{names.answer}': 41}})" for how in ("rehomed", "redefined")),)
    member = [member_name(instance)]
    classes = [
        *(f"{how}({names.cls}, {member}, {other})" for how in ("derived", "twin")),
        f"derived({names.cls}, {member}, property(lambda _: {other}))",
        f"derived({names.cls}, ['__getattribute__'], lambda *_: {other})",
        f"twin({names.cls})",
    ]
    made = [f"{names.maker}({cls})" for cls in classes]
    made.append(f"converted({names.cls}, {other})")
    orders = '"c": 0, "a": {}', '"a": {}, "c": 0', '0: 0, "c": 0, "a": {}'
    dicts = (f'setattr($it, "__dict__", {{{each.format(other)}}})' for each in orders)
    storages = *STORAGES.values(), *dicts
    made += [f"after({names.maker}(), lambda o: {fill(each, it='o')})" for each in storages]
    return names.cls, *(f"attempt(lambda: {each})" for each in made)


@lru_cache(1 << 12)
def definitions(operand: str, instance: Instance, again: str = "") -> tuple[str, ...]:
    """Return the statements that define the object's maker. `again` repeats the operation."""
    return (*filter(None, _Printer(operand, instance, again).statements()),)


@lru_cache(1 << 12)
def construction(operand: str, instance: Instance) -> str:
    """Return an expression that makes the object, without a call of its maker if that will do."""
    printer = _Printer(operand, instance, "")
    if printer.preparation():
        return f"{printer.names.maker}()"
    return printer.creation().replace("cls", printer.names.cls)


class _Printer:
    def __init__(self, operand: str, instance: Instance, again: str) -> None:
        self.names = names = names_for(operand)
        self._instance, self._hook = instance, instance.hook
        self._holder, self._member = instance.feature("holder"), instance.feature("member")
        self._is_called = instance.hook.arguments is not None
        answer = fill(instance.feature("answer").text or "$answer", answer=instance.hook.answer)
        found = names.function if self._is_called else names.answer
        getter = f"lambda {self._member.detail}: {found}" if self._is_called else names.function
        self._fields = {
            "Class": names.cls,
            "Base": names.base,
            "function": names.function,
            "global": answer if instance.hook.is_used_up else names.answer,
            "answer": answer,
            "hook": member_name(instance),
            "written": instance.hook.name,
            "found": found,
            "getter": getter,
            "replacement": instance.hook.replacement,
            "arguments": instance.feature("base").detail,
            "last": (["None", *self._parameters()])[-1],
            "again": again,
            "it": "made",
        }

    def _text(self, dimension: str) -> str:
        return fill(self._instance.feature(dimension).text, **self._fields)

    def statements(self) -> Iterator[str]:
        names = self.names
        yield f"{names.answer} = {self._fields['answer']}"
        if has_function(self._instance):
            yield from (self._function(), self._text("origin"))
        if self._holder != FUNCTION:
            yield from self._classes()
            yield f"{names.cls}.a = {names.cls}()" * (self._member == _OWN_KIND)
            yield self._text("class history")
        body = lines(f"made = {self.creation()}", self.preparation(), "return made")
        default = "None" if self._holder == FUNCTION else names.cls
        yield fill(f"def {names.maker}(cls={default}):\n    $body", body=body)

    def creation(self) -> str:
        return self._text("holder")

    def preparation(self) -> str:
        """Return what is done to the object once it is made."""
        own = f"made.a = {self._fields['found']}" * (self._member in (_IN_INSTANCE, _SLOT))
        if self._holder == MODULE:
            own = f'vars(made)["a"] = {self._fields["found"]}'
        return lines(self._text("storage history"), own, self._text("own entry"))

    def _parameters(self) -> list[str]:
        """The last that a caller passes is `q`, which is the keyword that operations use."""
        if self._hook.arguments is None:
            return (self._member.detail or "self").split(", ")
        is_found_on_type = self._holder not in (CLASS, MODULE, FUNCTION)
        binds = self._member == _CLASS_METHOD or (
            self._member in (_IN_CLASS, _METHOD) and is_found_on_type
        )
        return ["self"] * binds + [*"nopq"[4 - self._hook.arguments :]]

    def _function(self) -> str:
        body, spare = self._text("body"), self._text("signature")
        if self._instance.feature("body") == _RETURNS_GLOBAL:
            if self._holder == CONSTRUCTOR:
                body = f"self.a = {self.names.answer}, {'s' if spare else self._fields['last']}"
            elif spare and self._hook.answer == Hook("").answer:
                body += ", s"
        ending = "if next(turns):\n    raise StopIteration" * (self._hook.name == "__next__")
        signature = ", ".join(filter(None, (*self._parameters(), spare)))
        template = f"def {self.names.function}({signature}):\n    $body"
        return fill(template, body=lines(self._text("effect"), ending, body))

    def _classes(self) -> Iterator[str]:
        names, position = self.names, self._instance.feature("position")
        members = lines(self._text("member"), _COMPANIONS.get(self._hook.name, ""))
        own, inherited, of_metaclass = members, "", self._text("metaclass")
        if self._holder == OF_METACLASS:
            own, of_metaclass = "", lines(of_metaclass, members)
        elif self._holder == MODULE and self._member == _IN_CLASS:
            own = ""
        elif position == _OVERRIDDEN and self._is_called:
            passed = ", ".join("nopq"[4 - (self._hook.arguments or 0) :])
            call = f"return super().{self._fields['hook']}({passed})"
            own, inherited = f"def {self._fields['hook']}(self, {passed}):\n    {call}", members
        elif position.name:
            own, inherited = "", members

        builtin = "types.ModuleType" if self._holder == MODULE else self._text("base")
        if self._holder == MODULE and self._instance.features == {MODULE}:
            yield f"{names.cls} = {builtin}"
            return
        slots = self._slots()
        is_apart = position in (_GRAFTED, _MIXED_IN)
        has_dict = not (builtin or slots or is_apart or self._holder == _ALLOCATOR)
        initializer = "def __init__(self):\n    self.b = 1" * has_dict
        no_slots = "__slots__ = ()" * bool(slots)
        yield _class(names.base, [builtin] * (not is_apart), no_slots, initializer, inherited)
        if position == _GRAFTED:
            order = f"return [cls, {names.base}, *type.mro(cls)[1:]]"
            of_metaclass = lines(of_metaclass, f"def mro(cls):\n    {order}")
        bases = [builtin] if position == _GRAFTED else [names.base, builtin * is_apart]
        if position == _REBASED:
            bases = [f"twin({names.base})"]
        if position == _MIXED_IN and not builtin:
            bases.insert(0, "Token")
        if has_metaclass(self._instance):
            yield _class(names.metaclass, ["type"], of_metaclass)
            bases.append(f"metaclass={names.metaclass}")
        yield _class(names.cls, bases, slots, own, self._text("other hook"))
        if position == _REBASED:
            yield f"{names.cls}.__bases__ = {names.base},"

    def _slots(self) -> str:
        layout = self._instance.feature("storage layout")
        has_own = self._member in (_SLOT, _EMPTY_SLOT)
        names = layout.text + ' "a",' * has_own
        return f"__slots__ = ({names.strip()})" if layout.name or has_own else ""


def _class(name: str, bases: list[str], *body: str) -> str:
    parents = ", ".join(filter(None, bases))
    header = f"class {name}({parents}):" if parents else f"class {name}:"
    return fill(f"{header}\n    $body", body=lines(*body) or "pass")
