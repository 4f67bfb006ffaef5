"""Describes a value as text, exactly, without running its code or changing its layout.

Reproducers embed `snapshot` as it stands, so it is one function that needs nothing from its
module and takes its builtins before a program can replace them.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def make_snapshot(filename: str) -> "Callable[[object], str]":
    """Return a function that describes values. Exceptions show their lines in `filename`."""
    from builtins import BaseException, enumerate, id, issubclass, len, map, sorted, sum, type, zip  # noqa: UP029

    name_of = type.__dict__["__qualname__"].__get__
    mro_of = type.__dict__["__mro__"].__get__
    namespace_of = type.__dict__["__dict__"].__get__
    flags_of = type.__dict__["__flags__"].__get__
    function = type(lambda: 0)
    member = type(function.__dict__["__globals__"])
    atoms: "Any" = bool, float, complex, str, bytes, bytearray, range, type(None), type(...)  # noqa: UP037
    leaves = {*map(id, atoms)}
    builtin_members: "dict[Any, list[Any]]" = {}  # noqa: UP037
    named = function, type(len), type(str.join), type(object.__str__)
    with_members = BaseException, slice, type((lambda: 0).__get__(0))
    integer, mapping, sequences, sets = int, dict, (list, tuple), (set, frozenset)
    unreadable, too_deep = (AttributeError, TypeError), RecursionError
    links = [(name, BaseException.__dict__[f"__{name}__"].__get__) for name in ("cause", "context")]

    def field(error: "Any", name: str) -> "Any":
        return BaseException.__dict__[name].__get__(error)

    def members(cls: "Any") -> "list[Any]":
        if type(cls) is type and cls in builtin_members:
            return builtin_members[cls]
        found, namespace = [], namespace_of(cls)
        if "__slots__" in namespace or issubclass(cls, with_members):
            found = [x for x in namespace.items() if type(x[1]) is member and x[0] != "__weakref__"]
        if type(cls) is type and not flags_of(cls) & 1 << 9:  # not a heap type
            builtin_members[cls] = found
        return found

    def slots(value: "Any", path: "list[Any]") -> "list[str]":
        # An instance's __dict__ stays unread: asking for it changes how the instance is stored.
        parts = []
        for cls in mro_of(type(value)):
            for name, descriptor in members(cls):
                try:
                    held = descriptor.__get__(value)
                except unreadable:
                    continue
                if name != "__suppress_context__" or held:
                    parts.append(f"{name}={show(held, path)}")
        return parts

    def exception(error: "Any", path: "list[Any]") -> "list[str]":
        if issubclass(type(error), too_deep):
            return []  # where it strikes, and so its wording, may differ between tiers
        parts = [show(argument, path) for argument in field(error, "args")]
        parts += slots(error, path)
        if attributes := field(error, "__dict__"):
            parts.append(f"attributes={show(attributes, path)}")
        for name, get in links:
            if get(error) is not None:
                parts.append(f"{name}={show(get(error), path)}")
        lines, entry = [], field(error, "__traceback__")
        while entry is not None:
            if entry.tb_frame.f_code.co_filename == filename:
                lines.append(entry.tb_lineno)
            entry = entry.tb_next
        return [*parts, f"lines={lines}"] if lines else parts

    def show_all(items: "list[Any]", path: "list[Any]") -> "Any":
        """A long log holds the same few objects again and again, so each is described once.

        They count against the allowance each time, since tiers differ in which are the same.
        """
        if len(items) > 8 and len(path) < 3:
            keys, spare, texts, costs = [*map(id, items)], allowance[0], {}, {}
            for key, item in mapping(zip(keys, items, strict=True)).items():
                before = allowance[0]
                texts[key] = show(item, path)
                costs[key] = before - allowance[0]
            allowance[0] = spare - sum(map(costs.__getitem__, keys))
            if allowance[0] >= 0:
                return map(texts.__getitem__, keys)
            allowance[0] = spare
        return [show(item, path) for item in items]

    def contents(value: "Any", path: "list[Any]") -> "tuple[Any, str] | None":
        """The builtin type that `value` is or extends, and what it holds as such."""
        cls = type(value)
        for base in atoms if issubclass(cls, atoms) else ():
            if issubclass(cls, base):
                return base, base.__repr__(value)
        if issubclass(cls, integer):
            small = integer.bit_length(value) < 2000
            return integer, integer.__repr__(value) if small else integer.__format__(value, "#x")
        for base, (left, right) in ((sequences[0], "[]"), (sequences[1], "()")):
            if issubclass(cls, base):
                return base, left + ", ".join(show_all([*base.__iter__(value)], path)) + right
        if issubclass(cls, mapping):
            pairs = [f"{show(k, path)}: {show(v, path)}" for k, v in mapping.items(value)]
            return mapping, "{" + ", ".join(pairs) + "}"
        for kind in sets:
            if issubclass(cls, kind):  # its order may follow addresses
                return None, ", ".join(sorted([show(item, path) for item in kind.__iter__(value)]))
        return None

    def show(value: "Any", path: "list[Any]") -> str:
        cls = type(value)
        is_leaf = id(cls) in leaves or (cls is integer and -(2**64) < value < 2**64)
        if is_leaf and len(path) <= 12 and allowance[0] > 0:  # most are, so this comes first
            allowance[0] -= 1
            return f"{value!r}"
        for depth, outer in enumerate(path):
            if outer is value:
                return f"<cycle {len(path) - depth} up>"
        allowance[0] -= 1
        if len(path) > 12 or allowance[0] < 0:
            return "..."
        path = [*path, value]
        if cls is sequences[0] or cls is sequences[1] or cls is integer:
            return contents(value, path)[1]  # type: ignore[index]
        if issubclass(cls, BaseException):
            return f"{name_of(cls)}({', '.join(exception(value, path))})"
        if issubclass(cls, type):
            return f"<{name_of(cls)} {name_of(value)}>"
        if issubclass(cls, named):
            return f"<{name_of(cls)} {value.__name__}>"
        held = contents(value, path)
        if held is not None and held[0] is cls:
            return held[1]
        parts = ([held[1]] if held else []) + slots(value, path)
        return f"{name_of(cls)}({', '.join(parts)})"

    def snapshot(value: object) -> str:
        allowance[0] = 100_000  # shared parts can make a small value exponentially long
        return show(value, [])

    allowance = [0]
    return snapshot
