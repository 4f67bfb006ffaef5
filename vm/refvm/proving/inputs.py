"""Inputs that lie on either side of each guard and of each choice of a specializer.

One body, input or change a line; ` ;; ` stands for a line break. They may use `samples`.
"""

from typing import NamedTuple


class Inputs(NamedTuple):
    """Each body is that of a function of `a` and `b`. Each input gives `a`, or both."""

    bodies: str
    inputs: str
    changes: str = ""


_OWNERS = """
    having(cls()(), x=1)
    having(cls()(), w=0, x=int)
    without_x(having(cls()(), x=1))
    sibling(having(cls()(), x=1))
    cls()()
    with_dict(having(cls()(), x=1))
    with_dict(cls()(), {"x": 1})
    with_dict(having(cls()(), x=1), {"x": 2})
    with_dict(having(cls()(), x=1), {"x": 2, 3: 4})
    with_dict(cls()(), {"x": 1, 2: 3})
    with_dict(cls()(), {"".join(["w"]): 1})
    with_dict(cls()(), cls(dict)(x=1))
    with_dict(cls()(), vars(having(cls()(), x=1)))
    with_dict(cls()(), {cls(str)("x"): 1})
    having(crowded(cls()()), x=1)
    having(cls(x=2)(), x=1)
    with_dict(cls(x=2)(), {"x": 1})
    sibling(having(cls(x=2)(), x=1))
    cls(x=2)()
    with_dict(cls(x=2)())
    with_dict(cls(x=lambda self: 1)(), {})
    cls(x=lambda self: 1)()
    having(cls(x=lambda self: 1)(), x=int)
    cls(x=lambda self: 1, __slots__=())()
    cls(x=2, __slots__=())()
    cls(x=int)()
    cls(x=len)()
    cls(x=object.__sizeof__)()
    cls(x=classmethod(lambda cls: 1))()
    having(cls(x=staticmethod(lambda: 1))(), x=1)
    cls(x=staticmethod(lambda: 1))()
    cls(x=cls()())()
    having(cls(x=cls()())(), x=1)
    cls(x=cls(__get__=lambda *a: 1)())()
    cls(x=cls(__get__=lambda *a: 1, __set__=lambda *a: None)())()
    cls(x=property(lambda self: 1))()
    cls(x=property(lambda self, other=1: 1))()
    cls(x=property(lambda self: (yield)))()
    cls(x=property(versionless(lambda self: 1)))()
    cls(x=property(callable))()
    cls(x=property())()
    cls(x=cls(property)(lambda self: 1))()
    cls(x=property(lambda self: 1), __getattr__=lambda self, name: 2)()
    having(cls(__slots__=("x",))(), x=1)
    cls(__slots__=("x",))()
    cls(__slots__=("x",), __getattr__=lambda self, name: 2)()
    having(cls(__slots__=("y", "__dict__"))(), x=1)
    cls(x=cls(__slots__=("x",)).x)()
    cls(x=slice.start)()
    cls(Exception, x=BaseException.__suppress_context__)()
    cls(OSError, x=OSError.errno)()
    cls(property, x=property.fget)(len)
    cls(__getattr__=lambda self, name: 2)()
    having(cls(__getattr__=lambda self, name: 2)(), x=1)
    cls(x=lambda self: 1, __getattr__=lambda self, name: 2)()
    cls(__getattribute__=lambda self, name: 2)()
    cls(__getattribute__=lambda self, *names: 2)()
    cls(__getattribute__=lambda self, name: 2, __getattr__=lambda self, name: 3)()
    having(cls(__getattribute__=object.__getattribute__)(), x=1)
    having(cls(__setattr__=lambda self, name, value: None)(), x=1)
    having(cls(list)(), x=1)
    having(cls(int)(), x=1)
    cls(list, x=lambda self: 1)()
    cls(tuple, x=lambda self: 1)()
    cls(list, x=1)()
    having(cls(list, x=lambda self: 1)(), y=1)
    having(cls(list, x=2)(), x=1)
    cls(Exception, x=lambda self: 1)()
    having(cls(Exception)(), x=1)
    having(lambda: 0, x=1)
    types.SimpleNamespace(x=1)
    collections.namedtuple("P", "x")(1)
    worn_out(having(cls()(), x=1))
    None
    module(x=int)
    module()
    module(x=1, __getattr__=lambda name: 2)
    module(__getattr__=lambda name: 2)
    module(cls(ModuleType), x=1)
    module(cls(ModuleType, __getattr__=lambda self, name: 2), x=1)
    cls(x=1)
    cls()
    cls(cls(x=lambda: 1))
    cls(x=classmethod(lambda cls: 1))
    cls(x=staticmethod(lambda: 1))
    cls(x=property(lambda self: 1))
    cls(x=cls()())
    cls(x=1, __getattribute__=lambda self, name: 2)
    cls(x=1, __getattr__=lambda self, name: 2)
    cls(dict, x=1)
    cls(ModuleType, x=1)
    cls(__slots__=("x",))
    cls(x=1, meta=cls(type))
    cls(x=1, meta=cls(type, x=2))
    cls(meta=cls(type, x=lambda cls: 2))
    cls(x=1, meta=cls(type, x=classmethod(len)))
    cls(x=1, meta=cls(type, x=cls()()))
    cls(x=1, meta=cls(type, x=property(lambda cls: 2)))
    cls(x=1, meta=cls(type, __getattr__=lambda cls, name: 2))
    cls(x=1, meta=abc.ABCMeta)
    having(c := cls(), x=c())
    having(c := cls(__get__=lambda *a: 1), x=c())
    having(c := cls(__set__=lambda *a: 1), x=c())
    enum.Enum("E", "x")
    enum.Enum("E", "x").x
"""

_CHANGED_OWNERS = """
    having(cls()(), x=1)
    having(cls(cls())(), x=int)
    with_dict(cls()(), {"w": 0, "x": 1})
    having(cls(list)(), x=1)
    cls(x=2)()
    cls(x=lambda self: 1)()
    cls(list, x=lambda self: 1)()
    cls(Exception, x=lambda self: 1)()
    cls(x=property(lambda self: 1))()
    having(cls(__slots__=("x",))(), x=1)
    cls(__getattribute__=lambda self, name: 2)()
    module(x=int)
    cls(x=1)
    cls(x=1, meta=cls(type))
"""

_OWNER_CHANGES = """
    a.x = 5
    del a.x
    del a.x; a.x = 5
    a.other = 5
    sibling(a).x = 5
    sibling(a).other = 5
    a.__dict__
    a.__dict__ = {"x": 5}
    a.__dict__ = cls(dict)(a.__dict__)
    a.__dict__[1] = 1
    a.__dict__.clear()
    del a.__dict__
    a.__dict__.update(x=5)
    a.__dict__.pop("w")
    crowded(a)
    type(a).other = 1
    type(a).x = 5
    del type(a).x
    type(a).__bases__ = (cls(),)
    a.__class__ = cls(type(a), __slots__=())
    type(a).x.fget.__code__ = (lambda self: 5).__code__
    type(a).x.fget.__code__ = (lambda self, other: 5).__code__
    type(a).x.fget.__code__ = (lambda self, *rest: 5).__code__
    type(a).x.fget.__code__ = (lambda self, *, key=1: 5).__code__
    type(a).__getattribute__.__defaults__ = ()
"""

_NUMBERS = """
    1, 2
    3, 0
    -1, 1
    2**29, 2**29
    -2**29, 2**29
    2**30, 1
    1, -2**30
    2**70, 2**70
    True, 1
    1, True
    1.5, 2.5
    1.5, 0.0
    1.5, 2
    1.5, 0
    2, 1.5
    2, 0.0
    1.5, 2**40
    math.nan, 2
    2, math.nan
    cls(float)(1), 1.5
    "a", "b"
    "a", ""
    "a", cls(str)("b")
    cls(str)("b"), "a"
    "a", 2
    2, "a"
    b"a", b"b"
    b"a", 2
    2, b"a"
    (1,), (2,)
    (1,), 2
    2, (1,)
    [], []
    [], 2
    {}, {}
    {1}, {2}
    None, None
"""

_CONTAINERS = """
    [1, 2], 1
    [1, 2], 2
    [1, 2], -1
    [1, 2], -3
    [1, 2], 2**40
    [1, 2], True
    [1, 2], slice(0)
    cls(list)([1]), 0
    (1, 2), 1
    (1, 2), 2
    (1, 2), -1
    (1, 2), slice(1)
    "ab", 1
    "ab", 2
    "ab", -1
    "aé", 0
    "aé", 1
    "a€", 1
    "a€", 2
    "a€", -1
    b"ab", 1
    {1: 2}, 1
    {1: 2}, 2
    {1: 2}, []
    frozendict({1: 2}), 1
    cls(frozendict)({1: 2}), 1
    cls(dict)({1: 2}), 1
    cls(dict, __delitem__=lambda self, key: 1)({1: 2}), 1
    cls(dict, __getitem__=lambda self, key: 1)(), 1
    cls(dict, __setitem__=lambda self, key, value: 1)(), 1
    collections.defaultdict(int), 1
    collections.OrderedDict({1: 2}), 1
    collections.Counter(), 1
    {1}, 1
    frozenset({1}), 1
    cls(set)({1}), 1
    cls(__getitem__=lambda self, key: 1)(), 1
    cls(__getitem__=lambda self, key: (yield), __contains__=id)(), 1
    cls(__getitem__=lambda self, key, more=1: 1)(), 1
    cls(__getitem__=versionless(lambda self, key: 1))(), 1
    list, int
    worn_out(cls(__getitem__=lambda self, key: 1)()), 1
"""

_CALLEES = """
    lambda: 0
    lambda x: x
    lambda x: 2
    lambda x, y=2: y
    lambda *x: 0
    lambda x=0, **y: 0
    lambda x=0, *, y=1: y
    lambda x: (yield)
    versionless(lambda x: x)
    types.FunctionType((lambda x: x).__code__, {})
    types.MethodType(identity, 1)
    identity
    cls(m=lambda self, x: x)().m
    cls(m=lambda self, x=0, y=1: x)().m
    types.MethodType(max, 1)
    functools.partial(max, 1)
    cls(__call__=lambda self, *x: 1)()
    cls()
    cls(__init__=lambda self: None)
    cls(__init__=lambda self, x: None)
    cls(__init__=lambda self, x: 1)
    cls(__init__=lambda self, x=0, y=0: None)
    cls(__init__=lambda self, *x: None)
    cls(__init__=lambda self, x: None, __slots__=())
    cls(__init__=lambda self, x: None, __slots__=("y", "__dict__"))
    cls(__init__=versionless(lambda self, x: None))
    cls(__init__=lambda self, x: None, meta=cls(type))
    cls(__init__=lambda self, x: None, __new__=lambda cls, x: object.__new__(cls))
    cls(list, __init__=lambda self, x: None)
    type(worn_out(cls(__init__=lambda self, x=0: None)()))
    type, 1
    str, 1
    tuple, ()
    list, ()
    int, 1
    object
    ValueError
    collections.deque, ()
    len, ()
    abs, 1
    isinstance, int
    divmod, 1
    sorted, ()
    max, (1,)
    sys.getrecursionlimit
    sys._getframe, 0
    functools.reduce
    [].append
    "a".upper
    "a".split, "a"
    dict.fromkeys, ()
    list.append, []
    list.append, cls(list)()
    set.add, set()
    str.upper, "a"
    str.upper, cls(str)("a")
    dict.get, {}
    dict.get, cls(dict)()
    str.split, "a"
    str.split, cls(str)("a")
    dict.update, {}
    int.__add__, 1
    set.__contains__, set()
    {}.__contains__
    str.maketrans, {}
    re.compile('').match, ''
    re.Pattern.match, re.compile('')
    None
"""

_RECEIVERS = """
    []
    cls(list)()
    collections.deque()
    bytearray()
    cls(append=list.append)()
    cls(append=lambda self, x: x)()
    cls(append=lambda self, x, y=0: x)()
    cls(append=classmethod(lambda cls, x: x))()
    cls(append=classmethod(lambda cls, x: x))
    cls(append=classmethod(isinstance))
    cls(append=classmethod(len))
    cls(append=classmethod(str))
    cls(append=classmethod(cls(__init__=lambda self, x, y: None)))
    cls(append=classmethod(types.MethodType(max, 1)))
    cls(append=staticmethod(lambda x: x))
    cls(append=lambda self, x: x, __getattr__=lambda self, name: 1)()
    cls(append=classmethod(lambda cls, x: x), __getattr__=lambda self, name: 1)()
    cls(append=classmethod(lambda cls, x: x), meta=cls(type))
    cls(meta=cls(type, append=lambda cls, x: x))
    cls(meta=cls(type, append=classmethod(lambda meta, x: x)))
    cls(append=cls(classmethod)(lambda cls, x: x))()
    cls(append=classmethod(isinstance))()
    cls(append=classmethod(len))()
    cls(append=classmethod(str))()
    cls(append=classmethod(type))()
    cls(append=classmethod(tuple))()
    cls(append=classmethod(cls(__init__=lambda self, x, y: None)))()
    cls(append=classmethod(cls(m=lambda self, x, y: x)().m))()
    cls(append=staticmethod(lambda x: x))()
    cls(dict, append=dict.__dict__["fromkeys"])
    cls(int, append=int.__add__)()
    cls(append=pair)()
    module(append=pair)
    cls(str, append=str.upper)()
    module(append=str.upper)
    cls(set, append=set.add)()
    module(append=set.add)
    module(append=len)
    module(append=str)
    module(append=type)
    module(append=tuple)
    module(append=isinstance)
    module(append=cls(__init__=lambda self, x: None))
    module(append=cls(m=lambda self, x: x)().m)
    module(append=cls(m=lambda self, x, y=0: x)().m)
    module(cls(ModuleType, append=lambda self, x: x))
"""

_ITERABLES = """
    lambda: [1, 2]
    lambda: []
    lambda: (1, 2)
    lambda: iter([1, 2])
    lambda: iter((1, 2))
    lambda: range(2)
    lambda: iter(range(2))
    lambda: range(2**70, 2**70 + 2)
    lambda: "ab"
    lambda: "é€"
    lambda: b"ab"
    lambda: bytearray(b"ab")
    lambda: {1: 2}
    lambda: cls(list)([1])
    lambda: cls(tuple)([1])
    lambda: cls(str)("a")
    lambda: cls(bytes)(b"a")
    lambda: time.gmtime(0)
    lambda: cls(__iter__=lambda self: generator())()
    lambda: cls(__iter__=lambda self: iter([1]))()
    lambda: map(abs, [1])
    generator
    lambda: spent(generator())
    lambda: (x for x in [1, 2, 3])
    lambda: 1
"""

INPUTS = {
    "load_attr": Inputs("return a.x\nreturn a.x()", _OWNERS),
    "store_attr": Inputs("a.x = 7", _OWNERS),
    "delete_attr": Inputs("a.x = 7; del a.x", _CHANGED_OWNERS),
    "changed_owner": Inputs("return a.x\nreturn a.x()\na.x = 7", _CHANGED_OWNERS, _OWNER_CHANGES),
    "unused_class": Inputs(
        "for owner in (module(x=1), a): owner.x",
        "cls(__getattribute__=lambda self, name: 2)()",
    ),
    "special_attribute": Inputs(
        """
        return a.__class__
        return a.__doc__
        return a.__name__
        return a.__dict__
        return a.__init__
        return a.__globals__
        return a.real
        return a.mro()
        a.__class__ = type(a)
        """,
        """
        1
        1j
        int
        type
        cls()
        cls()()
        cls(__class__=int)()
        cls(__getattr__=lambda self, name: 1)()
        having(cls()(), __doc__="a", __name__="b")
        lambda: 0
        types.MethodType(abs, 1)
        property()
        super(int, 1)
        module()
        """,
    ),
    "arithmetic": Inputs(
        "\n".join(f"return a {op} b\na {op}= b" for op in ("+", "-", "*", "/", "&", "|", "^", "//"))
        + "\nc = a + b\na += b; c = a\nc = a if b else None; c = a + b",
        _NUMBERS,
    ),
    "compare": Inputs("return a < b\nreturn a == b\nif a != b: pass", _NUMBERS),
    "subscript": Inputs("return a[b]\na[b] = 1\nreturn b in a", _CONTAINERS),
    "changed_getitem": Inputs(
        "return a[0]",
        "cls(cls(), __getitem__=lambda self, key: 1)()",
        """
        type(a).other = 1
        type(a).__base__.other = 1
        type(a).__getitem__ = lambda self, key: 2
        type(a).__getitem__.__defaults__ = (1,)
        del type(a).__getitem__
        """,
    ),
    "truth": Inputs(
        "return not a",
        """
        True
        None
        0
        2**40
        ""
        []
        ()
        1.5
        object()
        cls()()
        cls()
        cls(meta=cls(type))
        cls(int)()
        cls(__len__=lambda self: 0)()
        cls(__bool__=lambda self: False)()
        cls(__bool__=None)()
        worn_out(cls()())
        functools.partial(abs)
        """,
        "type(a).other = 1\ntype(a).__bool__ = lambda self: False",
    ),
    "unpack": Inputs(
        "x, y = a\nx, y, z = a\n() = a",
        "(1, 2)\n(1, 2, 3)\n()\n[1, 2]\n[1, 2, 3]\n[]\n'ab'\ncls(tuple)((1, 2))",
    ),
    "call": Inputs(
        """
        a()
        a(b)
        a(b, b)
        a(b, y=b)
        a(*(b,))
        a(*b)
        a(*[], **{"x": b})
        """,
        _CALLEES,
    ),
    "method_call": Inputs(
        "a.append(())\nx = a.append(())\na.append()\na.append(1, int)\na.append(x=1)",
        _RECEIVERS,
    ),
    "changed_callee": Inputs(
        "a(1)\na(x=1)",
        """
        lambda x: x
        lambda x, y=0: x
        cls(m=lambda self, x: x)().m
        cls(cls(), __init__=lambda self, x: None)
        """,
        """
        a.__defaults__ = (1,)
        a.__kwdefaults__ = {}
        a.__code__ = (lambda x: 2).__code__
        a.__name__ = "other"
        a.__annotations__ = {}
        a.__func__.__defaults__ = (1,)
        a.__init__ = lambda self, x: None
        a.__base__.other = 1
        a.__init__.__defaults__ = (1,)
        a.__init__.__code__ = (lambda self, x, y=0: None).__code__
        """,
    ),
    "changing_class": Inputs("a.other = 1; a()", "cls()\ncls(__slots__=())"),
    "replaced_method": Inputs(
        "a[0](1)\na[0](x=1)",
        "[cls(m=lambda self, x: x)().m]\n[cls(m=lambda self, x, y=0: x)().m]",
        """
        a[0] = cls(m=lambda self, x: 2)().m
        a[0] = cls(m=lambda self, x, y=0: 2)().m
        a[0] = types.MethodType(max, 1)
        a[0] = types.MethodType(cls(m=lambda self, x, y: 2)().m, 1)
        """,
    ),
    "recursion": Inputs(
        """
        near_the_limit(lambda: a(1))
        near_the_limit(lambda: a(x=1))
        near_the_limit(lambda: a(*[1]))
        near_the_limit(lambda: a[0] + a.x)
        near_the_limit(lambda: a.x)
        """,
        """
        lambda x: x
        lambda x, y=0: x
        cls(m=lambda self, x: x)().m
        cls(m=lambda self, x, y=0: x)().m
        cls(__init__=lambda self, x: None)
        cls(__getitem__=lambda self, key: 1, x=property(lambda self: 1))()
        cls(__getattribute__=lambda self, name: 1)()
        """,
    ),
    "iteration": Inputs(
        """
        for x in a(): pass
        for x in a(): break
        return len([x for x in a()])
        return sum(1 for x in a())
        def g(): yield from a() ;; drive(g())
        def g(): yield from a() ;; drive(g(), 1)
        """,
        _ITERABLES,
    ),
    "await": Inputs(
        """
        async def g(): await a() ;; drive(g())
        async def g(): return [x async for x in a()] ;; drive(g())
        """,
        """
        pause
        coroutine
        stream
        lambda: anext(stream())
        lambda: stream().aclose()
        lambda: cls(__await__=lambda self: iter([1]))()
        lambda: cls(__await__=lambda self: generator())()
        lambda: cls(__await__=lambda self: spent(generator()))()
        """,
    ),
    "load_global": Inputs(
        "return a[0]((lambda: x).__code__)",
        """
        reader({"x": 1}, {})
        reader({"w": 0, "x": 2}, {})
        reader({}, {"x": 3})
        reader({}, {})
        reader({"x": 4, 1: 1}, {})
        reader({}, {"x": 5, 1: 1})
        reader(cls(dict)(x=6), {})
        reader({}, cls(dict)(x=7))
        reader({"x": 8}, cls(dict)())
        reader(split(x=9))
        reader({}, split(x=10))
        """,
        """
        a[1]["x"] = 0
        a[1]["other"] = 0
        del a[1]["x"]
        a[1].popitem()
        a[1].clear()
        a[2]["x"] = 0
        a[2]["other"] = 0
        del a[2]["x"]
        """,
    ),
    "super": Inputs(
        """
        globals()["super"] = a[0] ;; return super(a[1], a[2]).x
        globals()["super"] = a[0] ;; return super(a[1], a[2]).x()
        """,
        """
        lineage(lambda self: 1)
        lineage(classmethod(lambda cls: 1))
        lineage(property(lambda self: int))
        lineage(int)
        lineage(lambda self: 1, __getattr__=lambda self, name: 1)
        (builtins.super, (c := cls(cls(x=lambda: 1))), c)
        (builtins.super, (c := cls(cls(x=classmethod(lambda cls: 1)))), c)
        (builtins.super, 1, 1)
        (builtins.super, int, "a")
        (lambda *a: module(x=int), int, 1)
        """,
    ),
    "lazy_attribute": Inputs("return a.x", "module(x=1)\nlazily(module())", "lazily(a)"),
    "lazy_global": Inputs(
        "return types.FunctionType((lambda: x).__code__, vars(a))()",
        "module(x=1)\nlazily(module())",
        "lazily(a)",
    ),
}
