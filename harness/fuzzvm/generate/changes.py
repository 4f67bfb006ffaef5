"""Changes: a walk from what the round uses ends at something writable, which is then written."""

import types
from collections.abc import Callable
from functools import partial
from typing import Any

from fuzzvm.generate import reflection, values
from fuzzvm.generate.choices import Table
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.functions import answer, with_spare_parameters
from fuzzvm.generate.inspection import (
    CONTAINERS,
    PLAIN,
    attributes,
    bases,
    builtin_type,
    is_builtin,
    is_class,
    is_own_class,
    is_shared,
    members,
    mro,
)
from fuzzvm.generate.requests import Aim
from fuzzvm.generate.sandbox import Failed, Unfit, call
from fuzzvm.generate.similar import (
    MEMBER,
    Original,
    builtins_in_use,
    member_name,
    member_value,
    similar,
    similar_class,
)
from fuzzvm.generate.tree import FRESH, Node, assign, literal, node, reads

_DESCENTS = {"instance": 0.6, "class": 0.35, "function": 0.2, "tuple": 1, "method": 1}
"""The chance that a walk goes on, by the kind of value that it has come to."""
_VERSIONS_OF_A_CLASS = 1000
_LEADS_NOWHERE = "__code__", "__dict__", "__class__", "__objclass__", "__annotations__", "__doc__"
_OTHER_CODE = (
    *("altered(x)", "altered(x)", "altered(x)", "x.replace()", "(lambda: 41).__code__"),
    *("(lambda *p, **k: [41]).__code__", "(lambda p, q=0: [41]).__code__"),
    "(lambda *p, **k: (yield 41)).__code__",
)


def _is_name(key: object) -> bool:
    return type(key) is str and key.isidentifier()


def _kind(value: object) -> str:
    if is_class(value):
        return "class"
    return builtin_type(value).__name__ if is_builtin(type(value)) else "instance"


def _parts(whole: Original) -> list[Original]:
    """What is one step from a value, and belongs to the program."""
    at, value = whole
    cls: Any = builtin_type(value)
    names = reflection.data_descriptors(cls) if is_builtin(type(value)) else []
    parts = []
    if not is_builtin(type(value)):
        parts += [Original(node("type(x)", at), type(value))] * 4
    if is_class(value):
        for index, base in enumerate(mro(value)[1:], 1):
            parts += [Original(node(f"x.__mro__[{index}]", at), base)] * 2
        for name, member in members(value).items():
            if _is_name(name) and type(member) is not types.GetSetDescriptorType:
                parts.append(Original(node("vars(x)[y]", at, literal(name)), member))
    elif cls in (list, tuple):
        held = enumerate(cls.__iter__(value))
        parts += [Original(node(f"x[{index}]", at), item) for index, item in held]
    elif cls is dict:
        pairs = [pair for pair in dict.items(value) if builtin_type(pair[0]) is type(pair[0])]
        parts += [Original(node("x[y]", at, literal(k)), v) for k, v in pairs if type(k) in PLAIN]
    else:
        held_by_name = {name: each for name, each in attributes(value).items() if _is_name(name)}
        for name in names:
            # In the sandbox a lambda has cells for the operands that it is written with.
            is_lambda = cls is types.FunctionType and value.__name__ == "<lambda>"
            if name not in _LEADS_NOWHERE and not is_lambda:
                held_by_name[name] = _read(value, name)
        parts += [Original(node(f"x.{name}", at), each) for name, each in held_by_name.items()]
    return [part for part in parts if _can_change(part.value)]


def _read(value: object, name: str) -> object:
    try:
        return getattr(value, name)
    except Exception:
        return None


def _can_change(value: Any) -> bool:
    """Itself or through what it holds."""
    if is_class(value):
        return is_own_class(value)
    cls = builtin_type(value)
    if cls is type(value) and (cls in PLAIN or (cls is tuple and not value)):
        return False
    return not is_shared(value) and cls not in (types.FrameType, types.CodeType)


def reachable(draft: Draft) -> Original:
    """The end of a random walk from one of the program's globals."""
    rng, names = draft.rng, draft.sandbox.names
    roots = [name for name in _globals_in_use(draft) if _can_change(names.get(name))]
    if not roots:
        raise Failed(None)
    # What has a class or a function of the program's behind it gives a tier more to rely on.
    weights = [1 if builtin_type(names[name]) in CONTAINERS else 3 for name in roots]
    [draft.focus] = rng.choices(roots, weights)
    here = Original(Node(draft.focus), names[draft.focus])
    while draft.chance(_DESCENTS.get(_kind(here.value), 0.4)) and (parts := _parts(here)):
        here = rng.choice(parts)
        if here.expression.form == "vars(x)[y]":
            draft.focus = MEMBER
    return here


def _globals_in_use(draft: Draft) -> list[str]:
    """Those that the round names are there twice, and again unless they come with its rows."""
    if draft.globals_in_use is None:
        tree = draft.tree()
        homes = {each.name: each.form for each in tree.rewrites}
        named = [each.name for each in tree.setup if each.name and each.form != FRESH]
        named = [name for name in named if homes.get(name) != "<constant>"]
        direct = [name for name in reads(tree.round) if name in named]
        draft.globals_in_use = named + direct + [name for name in direct if name in homes]
    return draft.globals_in_use


def attribute_name(draft: Draft, value: Any) -> str:
    """One that `value` has, one that the round looks for, or one that its type makes writable."""
    kind = draft.rng.random()
    if is_class(value):
        own = [name for name in members(value) if _is_name(name) and name not in vars(type)]
        own = [name for name in own if name in reflection.special_names() or name[0] != "_"]
        if kind < 0.62:
            return draft.rng.choice(own) if own and kind < 0.2 else member_name(draft)
        if kind < 0.82:
            return draft.rng.choice(("__bases__", "__bases__", "__class__"))
    elif type(value) is types.FunctionType:
        if kind < 0.7:
            return draft.rng.choice(("__code__", "__code__", "__defaults__", "__kwdefaults__"))
    elif kind < 0.9 and (not is_builtin(type(value)) or type(value) is types.ModuleType):
        own = [name for name in attributes(value) if _is_name(name) and name[0] != "_"]
        return draft.rng.choice([*own, "a", "a", "b", "__class__", "__class__", "__dict__"])
    return draft.rng.choice(reflection.data_descriptors(builtin_type(value)))


def replacement(draft: Draft, owner: Original, name: str) -> Node:
    """A new value for an attribute."""
    at, value = owner
    place = node(f"x.{name}", at)
    if name == "__class__" and not (is_class(value) and draft.chance(0.3)):
        return similar_class(draft, Original(node("type(x)", at), type(value)))
    if name == "__class__":
        return member_value(draft, name)
    if name == "__bases__":
        base = Original(node("x.__bases__[0]", at), bases(value)[0])
        forms = "(x, *y.__bases__[1:])", "(x, *y.__bases__[1:])", "(x,)", "y.__bases__[0].__bases__"
        return node(draft.rng.choice(forms), similar_class(draft, base), at)
    if is_class(value) and name not in reflection.data_descriptors(type) and draft.chance(0.8):
        return member_value(draft, name)
    try:
        old = draft.value(place)
    except Failed:
        return member_value(draft, "a") if draft.chance(0.5) else answer(draft, [tuple, str])
    if name == "__dict__":
        forms = '{"c": 0, "a": y}', "dict(x)", "{}", 'type("Sub", (dict,), {})(x, a=y)'
        return node(draft.rng.choice(forms), place, answer(draft))
    if old is None and name.endswith("defaults__"):
        return node('{"s": x}' if "kw" in name else "(x,)", answer(draft))
    if type(old) is types.CodeType and draft.chance(0.25):
        return node("x.__code__", with_spare_parameters(draft, old))
    if type(old) is types.CodeType:
        return node(draft.rng.choice(_OTHER_CODE), place)
    return similar(draft, Original(place, old))


CHANGES = Table[Callable[[Draft], Node]]()


def _tag(value: object, verb: str, name: str) -> str:
    """A class's own attributes and its members differ in kind, but one member is like another."""
    if name in reflection.data_descriptors(builtin_type(value)):
        return f"change:{_kind(value)}.{name}"
    return f"change:{_kind(value)}.member/{verb}_{name}"


@CHANGES.entry(16)
def set_attribute(draft: Draft, owner: Original | None = None, name: str = "") -> Node:
    owner = owner or reachable(draft)
    if id(type(owner.value)) in (id(list), id(dict)):
        return set_item(draft, owner)
    name = name or attribute_name(draft, owner.value)
    new = replacement(draft, owner, name)
    return node(f"x.{name} = y", owner.expression, new, tag=_tag(owner.value, "set", name))


@CHANGES.entry(1.5)
def delete_attribute(draft: Draft, owner: Original | None = None, name: str = "") -> Node:
    owner = owner or reachable(draft)
    name = name or attribute_name(draft, owner.value)
    return node(f"del x.{name}", owner.expression, tag=_tag(owner.value, "delete", name))


def set_item(draft: Draft, owner: Original) -> Node:
    at, value = owner
    keys = [key for key in value if builtin_type(key) in PLAIN] if type(value) is dict else [0, -1]
    key = literal(draft.rng.choice(keys)) if keys else answer(draft)
    place = node("x[y]", at, key)
    new = similar(draft, Original(place, draft.value(place))) if value else answer(draft)
    return node("x[y] = z", at, key, new, tag=f"change:{_kind(value)}.item")


@CHANGES.entry(1.8)
def through_dict(draft: Draft, owner: Original | None = None, name: str = "a") -> Node:
    """Some of these change no attribute, but how the object stores them."""
    owner = owner or reachable(draft)
    if _kind(owner.value) not in ("instance", "module"):
        raise Failed(None)
    forms = (
        *("vars(x)[y] = z", "vars(x)[y] = z", "vars(x).update({y: z})", "vars(x)[Text(y)] = z"),
        *("vars(x).pop(y)", "vars(x).clear()", "vars(x)", "vars(x)[0] = z"),
        *("vars(x)[y] = vars(x).pop(y)", "vars(x).update(dict.fromkeys(map(str, range(40))))"),
        "vars(x).clear()\nx.c = 0\nvars(x)[y] = z",
    )
    tag = f"change:{_kind(owner.value)}.dict"
    return node(draft.rng.choice(forms), owner.expression, literal(name), answer(draft), tag=tag)


@CHANGES.entry(3)
def call_method(draft: Draft, owner: Original | None = None, name: str = "") -> Node:
    """Any method of a builtin type may change its object, `__init__` included."""
    at, value = owner or reachable(draft)
    cls = builtin_type(value)
    if cls in (object, type, types.FunctionType):  # theirs change nothing
        raise Failed(None)
    name = (
        "__init__" if draft.chance(0.3) else draft.rng.choice(reflection.own_attribute_names(cls))
    )
    arguments = [answer(draft) for _ in range(draft.rng.choice((0, 1, 1, 2)))]
    if arguments and draft.chance(0.5) and (parts := _parts(Original(at, value))):
        arguments[0] = similar(draft, draft.rng.choice(parts))
    return node(f"x.{name}(...)", at, *arguments, tag=f"change:{cls.__name__}.method/{name}")


@CHANGES.entry(2)
def rebind_global(draft: Draft, name: str = "") -> Node:
    moved = {each.name for each in draft.rewrites if each.form == "<global>"}
    names = [name for name in _globals_in_use(draft) if name[0] != "v" or name in moved]
    if not (name or names):
        raise Failed(None)
    name = draft.focus = name or draft.rng.choice(names)
    new = similar(draft, Original(Node(name), draft.value(Node(name))))
    if name in moved and draft.chance(0.15):
        return node("del globals()[x]", literal(name), tag="change:global/deleted")
    if draft.chance(0.6):
        return assign(name, new, "change:global")
    forms = "globals()[x] = y", "globals().update({x: y})", "globals()[Text(x)] = y"
    return node(draft.rng.choice(forms), literal(name), new, tag="change:global")


@CHANGES.entry(0.6)
def replace_builtin(draft: Draft, name: str = "") -> Node:
    if not (names := [name] if name else builtins_in_use(draft)):
        raise Failed(None)
    name = draft.rng.choice(names)
    new = node("lambda *p: x", values.scalar(draft.rng))
    if draft.chance(0.4):
        return node("globals()[x] = y", literal(name), new, tag="change:builtin/shadowed")
    if draft.chance(0.2):  # in another place of the dict
        form = "hot.__builtins__[x] = hot.__builtins__.pop(x) and y"
        return node(form, literal(name), new, tag="change:builtin/replaced")
    return node("hot.__builtins__[x] = y", literal(name), new, tag="change:builtin/replaced")


@CHANGES.entry(0.5)
def use_up_versions(draft: Draft) -> Node:
    at, value = reachable(draft)
    if not is_class(value):
        at, value = node("type(x)", at), type(value)
    if not is_own_class(value):
        raise Failed(None)
    times = literal(_VERSIONS_OF_A_CLASS + draft.rng.choice((-2, 10, 10)))
    return node("wear(x, y)", at, times, tag="change:versions_used_up")


@CHANGES.entry(0.25)
def disturb_interpreter(draft: Draft) -> Node:
    form = draft.rng.choice(
        (
            *('vars(sys).get("_clear_internal_caches", int)()', 'globals()["c"] = 0'),
            *('globals()[Text("c")] = 0', "globals().update(dict.fromkeys(map(str, range(40))))"),
        )
    )
    return Node(form, tag="change:interpreter")


def undoing(draft: Draft, statement: Node) -> Callable[[], object] | None:
    """What will take back an assignment in the sandbox. None for any other change."""
    names = draft.sandbox.names
    if statement.name:
        return partial(names.__setitem__, statement.name, names[statement.name])
    if statement.tag.startswith(("change:builtin/", "change:global")):
        space = names["__builtins__"] if statement.tag.endswith("replaced") else names
        key = draft.value(statement.operands[0])
        return partial(space.update, {key: space[key]}) if key in space else partial(space.pop, key)
    if not statement.form.endswith(" = y") or not statement.form.startswith("x."):
        return None
    owner, name = draft.value(statement.operands[0]), statement.form[2 : -len(" = y")]
    if name in reflection.data_descriptors(builtin_type(owner)):
        held = {name: _read(owner, name)}
    else:
        held = dict(members(owner) if is_class(owner) else attributes(owner))
    if name in held:
        return partial(call, setattr, owner, name, held[name])
    return partial(call, delattr, owner, name) if is_class(owner) or held else None


def aimed(draft: Draft, aim: Aim) -> Node:
    if aim.path == "globals()":
        is_own = draft.definition(aim.key) is not None
        if not is_own and aim.key not in builtins_in_use(draft):
            raise Unfit
        return rebind_global(draft, aim.key) if is_own else replace_builtin(draft, aim.key)
    owner = Original(Node(aim.path), draft.value(Node(aim.path)))
    if not _can_change(owner.value):
        raise Unfit
    change = draft.rng.choice((*[set_attribute] * 5, delete_attribute, call_method))
    return change(draft, owner, aim.key if draft.chance(0.6) and _is_name(aim.key) else "")
