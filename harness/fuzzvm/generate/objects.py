"""Objects that are made for an operation: each has a member that the operation will use."""

from collections.abc import Callable, Sequence

from fuzzvm.generate import reflection, values
from fuzzvm.generate.choices import Table
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.functions import Contract, answer, function, function_value, parameters
from fuzzvm.generate.reflection import Hook
from fuzzvm.generate.tree import Block, Node, assign, node

_NO_SLOTS = Node("__slots__ = ()", tag="layout:slots")
_LAYOUTS = Table[Block](
    {
        (): 7,
        (_NO_SLOTS,): 1.2,
        (Node('__slots__ = ("b", "__weakref__")', tag="layout:slots"),): 1,
        (Node('__slots__ = ("b", "__dict__")', tag="layout:slots_and_dict"),): 0.4,
    }
)
# Each moves an instance's attributes out of the values that it has inline.
STORAGES = (
    *("x.__dict__ = {'c': 0}", "x.__dict__ = {'c': 0}", "x.__dict__ = {0: 0}", "vars(x)"),
    *("x.__dict__ = {}\ndel x.__dict__", 'x.__dict__ = type("Sub", (dict,), {})()'),
    "vars(x)[0] = 0",
    *(f"vars(x).update(dict.fromkeys(map(str, range({count}))))" for count in (40, 100)),
)
# What has to stand beside a special method for it to be reached, or for a loop to end.
_COMPANIONS = {
    "__enter__": "__exit__ = lambda *p: None",
    "__exit__": "__enter__ = lambda p: 0",
    "__aenter__": "__aexit__ = lambda *p: Pause(())",
    "__aexit__": "__aenter__ = lambda p: Pause(())",
    "__getitem__": "__iter__ = None",
}
_AWAITED = "__aenter__", "__aexit__"
_SELF_ITERATOR = Node("__iter__ = lambda p: p")


class Blueprint:
    """A class to be, and what its instance is given once it is made."""

    def __init__(self, draft: Draft, hook: Hook, answers: Sequence[type]) -> None:
        self.draft, self.hook, self.answers = draft, hook, answers
        self.name = draft.name("C")
        self.members: list[Node] = []
        self.layout = _LAYOUTS.draw(draft.rng)
        self.own_value: Node | None = None
        """For the instance's attribute of the hook's name."""
        self.is_inherited = False
        self.afterwards: list[Node] = []
        self.effect: Block = ()
        """What each of its methods does first."""

    def method(self, name: str = "", count: int | None = None, *, bound: bool = True) -> Node:
        count = (self.hook.arguments or 0) if count is None else count
        signature = parameters(count, bound=bound)
        made = function(self.draft, Contract(name or self.hook.name, signature, self.answers))
        form = "async " * (made.name in _AWAITED) + made.form
        return made._replace(form=form, body=self.effect + made.body)

    def payload(self) -> Node:
        """What the operation is to get from a lookup that binds nothing."""
        draft, count = self.draft, self.hook.arguments
        if count is not None:
            return callable_value(draft, count, self.answers)
        if draft.chance(0.25):
            return node("x()", draft.define(Node("class r(...):", name=draft.name("C"))))
        return answer(draft)

    def hold(self, value: Node, tag: str) -> None:
        self.members.append(assign(self.hook.name, value, f"member:{tag}"))

    def wrap(self, form: str, tag: str) -> None:
        self.hold(node(form, Node(self.hook.name)), tag)


MEMBERS = Table[Callable[[Blueprint], None]]()
"""The ways in which an object can come to have an attribute."""


@MEMBERS.entry(6)
def plain(plan: Blueprint) -> None:
    if plan.hook.arguments is None and plan.draft.chance(0.85):
        plan.hold(plan.payload(), "value")
    else:
        plan.members.append(plan.method()._replace(tag="member:method"))


@MEMBERS.entry(6)
def in_instance(plan: Blueprint) -> None:
    plan.own_value = plan.payload()
    plan.layout = ()
    if plan.draft.chance(0.25):
        MEMBERS.draw(plan.draft.rng)(plan)


@MEMBERS.entry(2.5)
def in_slot(plan: Blueprint) -> None:
    plan.own_value = plan.payload()
    plan.layout = (Node('__slots__ = ("b", "a", "__weakref__")', tag="member:slot"),)


@MEMBERS.entry(3.5)
def computed(plan: Blueprint) -> None:
    getter = plan.method(count=0)
    if plan.hook.arguments is not None:
        getter = getter._replace(body=(node("return x", plan.payload()),))
    plan.members.append(getter)
    plan.wrap(plan.draft.rng.choice(("property(x)", "property(x, ignore, ignore)")), "property")


@MEMBERS.entry(1.5)
def bound_otherwise(plan: Blueprint) -> None:
    wrapper = plan.draft.rng.choice(("classmethod", "staticmethod"))
    plan.members.append(plan.method(bound=wrapper == "classmethod"))
    plan.wrap(f"{wrapper}(x)", wrapper)


@MEMBERS.entry(1)
def descriptor(plan: Blueprint) -> None:
    form = plan.draft.rng.choice(("Getter(x)", "Accessor(x)"))
    plan.hold(node(form, plan.payload()), "descriptor")


@MEMBERS.entry(1.5)
def lookup_hook(plan: Blueprint) -> None:
    rng = plan.draft.rng
    names = "__getattr__", "__getattribute__", "__getattribute__", "__setattr__"
    for name in dict.fromkeys(rng.choices(names, k=rng.randint(1, 2))):
        hook = plan.method(name, 1 + (name == "__setattr__"))
        if plan.hook.arguments is not None:
            hook = hook._replace(body=(node("return x", plan.payload()),))
        plan.members.append(hook._replace(tag=f"member:hook/{name}"))


@MEMBERS.entry(1.2)
def borrowed(plan: Blueprint) -> None:
    """A descriptor that belongs to another class."""
    rng = plan.draft.rng
    cls = rng.choice([*values.LITERALS])
    name = rng.choice(reflection.own_attribute_names(cls))
    other = Node("Slotted.a") if rng.random() < 0.3 else node(f"x.{name}", reflection.spelling(cls))
    plan.hold(other, "borrowed")


@MEMBERS.entry(0.7)
def own_instance(plan: Blueprint) -> None:
    statement = f"x.{plan.hook.name} = x()"
    plan.afterwards.append(node(statement, Node(plan.name), tag="member:own_instance"))


@MEMBERS.entry(0.5)
def missing(plan: Blueprint) -> None:
    """So the operation fails, or gets what a base has."""


def special_member(draft: Draft, name: str, answers: Sequence[type] = ()) -> Node:
    """A special method that takes any arguments, or now and then something else in its place."""
    tag = f"member:hook/{name}"
    if name == "__class__" or draft.chance(0.08):
        return assign(name, answer(draft, [type] * (name == "__class__")), tag)
    return function(draft, Contract(name, ("self",), answers))._replace(
        form="def r(self, *q, s=5):", tag=tag
    )


def _fill(plan: Blueprint) -> None:
    draft, name = plan.draft, plan.hook.name
    if name == "a":
        MEMBERS.draw(draft.rng)(plan)
    elif draft.chance(0.85):
        plan.members.append(plan.method()._replace(tag=f"member:hook/{name}"))
    elif draft.chance(0.7):
        draft.rng.choice((bound_otherwise, borrowed, descriptor))(plan)
    if name in _COMPANIONS:
        plan.members.append(Node(_COMPANIONS[name]))
    while draft.chance(0.15):
        extra = draft.rng.choice([*reflection.special_names(), *["__class__"] * 8])
        plan.members.append(special_member(draft, extra))
    if not plan.layout and draft.chance(0.4):
        plan.members.append(assign("b", values.scalar(draft.rng)))


def _class(draft: Draft, name: str, bases: Sequence[Node], body: Sequence[Node]) -> Node:
    return draft.define(Node("class r(...):", tuple(bases), tuple(body), name))


def _metaclass(draft: Draft, body: Sequence[Node]) -> Node:
    made = _class(draft, draft.name("C"), [Node("type")], body)
    return node("metaclass=x", made, tag="class:metaclass")


def define_class(plan: Blueprint, builtin: Sequence[Node] = ()) -> Node:
    """The members go into the class itself, or somewhere along its lookup."""
    draft, body = plan.draft, [*plan.layout, *plan.members]
    bases, rest = [*builtin], [_NO_SLOTS] * bool(plan.layout)
    if not bases and draft.chance(0.3):  # only a class with such a base can be given another
        bases = [_class(draft, draft.name("C"), [], rest)]
    place = draft.rng.random() * (0.35 if plan.is_inherited else 1)
    if place < 0.27:
        for level in range(1 + (place < 0.05)):
            bases = [_class(draft, draft.name("C"), bases, rest if level else body)]
        body = rest
        if plan.hook.arguments is not None and draft.chance(0.3):
            passed = ", ".join(parameters(plan.hook.arguments, bound=False))
            call = Node(f"return super().{plan.hook.name}({passed})", tag="body:super")
            body = [*rest, Node(f"def r(self, {passed}):", (), (call,), plan.hook.name)]
    elif place < 0.35:
        holder = _class(draft, draft.name("C"), [], [_NO_SLOTS, *plan.members])
        body = [*plan.layout]
        if place < 0.32:
            bases.insert(0, holder)
        else:
            order = node("return [self, x, *type.mro(self)[1:]]", holder)
            bases.append(
                _metaclass(draft, [Node("def r(self):", (), (order,), "mro", "class:mro")])
            )
    if place >= 0.35 and draft.chance(0.1):
        rival = Blueprint(draft, plan.hook, plan.answers)
        if draft.chance(0.6):
            draft.rng.choice((plain, computed, descriptor))(rival)
        bases.append(_metaclass(draft, rival.members))
    made = _class(draft, plan.name, bases, body)
    for statement in plan.afterwards:
        draft.define(statement)
    return made


def builtin_base(draft: Draft, form: str, hook: str) -> tuple[Node, Sequence[Node]]:
    """A builtin type to extend, and arguments for it. Most often one that `form` takes as it is."""
    rng = draft.rng
    if draft.chance(0.5) and (overridden := reflection.bases_with(hook)):
        return extending(draft, rng.choice(overridden))
    for _ in range(12):
        cls = rng.choice(
            [*values.LITERALS] if draft.chance(0.4) else rng.choice(reflection.other_types())
        )
        if reflection.can_subclass(cls) and (reflection.partners(form, cls) or draft.chance(0.1)):
            return extending(draft, cls)
    return extending(draft, rng.choice([*filter(reflection.can_subclass, values.LITERALS)]))


def extending(draft: Draft, cls: type) -> tuple[Node, Sequence[Node]]:
    sample = draft.rng.choice(reflection.samples()[cls][:6])
    arguments = sample.operands if sample.form.endswith("(...)") else [sample] * (cls is not object)
    return reflection.spelling(cls)._replace(tag=f"base:builtin/{cls.__name__}"), arguments


HOLDERS = Table[Callable[[Blueprint, str], Node]]()
"""The kinds of object that can have a member. Each returns the name of a new input."""


@HOLDERS.entry(10)
def instance(plan: Blueprint, form: str) -> Node:
    _fill(plan)
    if plan.hook.name == "__next__":
        plan.members.append(_SELF_ITERATOR)
    return _instantiate(plan, define_class(plan), ())


@HOLDERS.entry(4)
def extended_builtin(plan: Blueprint, form: str) -> Node:
    base, arguments = builtin_base(plan.draft, form, plan.hook.name)
    plan.layout = plan.layout if plan.layout == (_NO_SLOTS,) else ()
    _fill(plan)
    return _instantiate(plan, define_class(plan, [base]), arguments)


@HOLDERS.entry(1)
def instance_of_metaclass(plan: Blueprint, form: str) -> Node:
    draft = plan.draft
    _fill(plan)
    made = _class(draft, plan.name, [_metaclass(draft, plan.members)], [])
    return draft.bind("v", made, "object:class")


@HOLDERS.entry(2)
def class_itself(plan: Blueprint, form: str) -> Node:
    if plan.hook.name != "a":
        return instance(plan, form)
    _fill(plan)
    if plan.hook.arguments is not None and plan.draft.chance(0.5):
        plan.members = [plan.method(bound=False)._replace(tag="member:function")]
    return plan.draft.bind("v", define_class(plan), "object:class")


@HOLDERS.entry(1.5)
def module(plan: Blueprint, form: str) -> Node:
    if plan.hook.name != "a":
        return instance(plan, form)
    if plan.draft.chance(0.7):
        return plan.draft.bind("v", node("module(a=x)", plan.payload()), "object:module")
    _fill(plan)
    plan.layout = ()
    made = define_class(plan, [Node("types.ModuleType", tag="base:module")])
    return _instantiate(plan, made, [Node('"m"')])


def _instantiate(plan: Blueprint, cls: Node, arguments: Sequence[Node]) -> Node:
    draft = plan.draft
    is_fresh = not plan.own_value and draft.chance(0.12)
    made = draft.bind("v", node("x(...)", cls, *arguments), "object:instance", fresh=is_fresh)
    if is_fresh:
        return made
    if plan.hook.name == "a" and not plan.layout and draft.chance(0.35):
        draft.define(node(draft.rng.choice(STORAGES), made, tag="layout:dict"))
    if plan.own_value:
        draft.define(node("x.a = y", made, plan.own_value, tag="member:own"))
    elif plan.hook.name == "a" and not plan.layout and draft.chance(0.15):
        draft.define(node('vars(x)["a"] = y', made, plan.payload(), tag="member:in_dict"))
    return made


def callable_value(draft: Draft, count: int, answers: Sequence[type] = ()) -> Node:
    """An expression for something to call with `count` arguments."""
    rng = draft.rng
    kind = rng.random()
    if kind < 0.15 and not answers:
        return builtin_callable(draft, count)
    if kind < 0.4 and not answers:
        plan = Blueprint(draft, Hook("__init__" if kind < 0.36 else "__new__", count), ())
        plan.layout = ()
        _fill(plan)
        return define_class(plan)._replace(tag="object:constructor")
    bound = kind > 0.85
    made = function_value(draft, Contract("", parameters(count, bound=bound), answers))
    return node("types.MethodType(x, 0)", made, tag="function:bound") if bound else made


def builtin_callable(draft: Draft, count: int) -> Node:
    """A function, a type, or a method that is bound or not."""
    rng = draft.rng
    if draft.chance(0.5):
        return Node(rng.choice(reflection.function_names()), tag="function:builtin")
    cls = rng.choice((int, str, str, list, dict, tuple, float, set))
    owner = reflection.spelling(cls) if count and draft.chance(0.5) else values.draw(rng, cls)
    name = rng.choice(reflection.own_attribute_names(cls))
    return node(f"x.{name}", owner, tag="function:builtin_method")


def make_object(draft: Draft, form: str, hook: Hook | None = None, *effect: Node) -> Node:
    """A new input on which `form` runs code of the program's."""
    hooks = reflection.hooks(form) or [Hook("a", None)]
    hook = hook or hooks[int(len(hooks) * draft.rng.random() ** 1.5)]
    if hook.name == "__call__" and draft.chance(0.85):
        return draft.bind("v", callable_value(draft, hook.arguments or 0))
    plan = Blueprint(draft, hook, reflection.answers(form, hook))
    plan.is_inherited, plan.effect = form.startswith("super("), effect
    return HOLDERS.draw(draft.rng)(plan, form)
