"""The subject `X`, and how it is built when it is not a builtin value.

The names are the same in every scenario. Class `A` answers the operation through its member `M`,
which runs `impl`, which returns `V`. `B`, `M2`, `other_impl` and `W` are their doubles: built the
same way, so that they pass the same checks, but with another answer.
"""

from fuzzvm.generate.vocabulary import Entry, Vocabulary, entry, words

# `parts` lists the vocabularies that complete the subject, in order.
_FUNCTION = "payload shape body maker"
_CLASS = f"layout metaclass home member {_FUNCTION}"

OBJECT = Vocabulary(
    "object",
    entry("value", "$x_literal", "!objects", "x.value"),
    entry("instance", "A($args)", "member", "x.instance class", parts=f"{_CLASS} own"),
    entry(
        "class",
        "A",
        "member !special !instances",
        "x.class class on_class unbound",
        parts=_CLASS,
        self="",
    ),
    entry(
        "metaclass_instance",
        "A",
        "member !inherited !instances",
        "x.class class in_meta",
        parts=_CLASS,
    ),
    entry(
        "constructor",
        "A",
        "call !yields",
        "x.class class constructor returns returns.none",
        parts=_CLASS,
        name="__init__",
        member_key="__init__",
    ),
    entry(
        "allocator",
        "A",
        "call !yields",
        "x.class class constructor",
        parts=_CLASS,
        name="__new__",
        member_key="__new__",
    ),
    entry(
        "module",
        "module($member_key=M)",
        "member !special !inherited !classes !instances",
        "x.module dict unbound",
        parts=f"member {_FUNCTION}",
        self="",
    ),
    entry("function", "impl", "call", "x.function function unbound", parts=_FUNCTION, self=""),
    entry(
        "method", "types.MethodType(impl, Token())", "call", "x.method function", parts=_FUNCTION
    ),
)

_NO_SLOTS = "__slots__ = ()"

LAYOUT = Vocabulary(
    "layout",
    entry("plain", gives="dict watchable"),
    entry("slots", gives="slots", storage='__slots__ = ("b",$slot)', no_storage=_NO_SLOTS),
    entry("empty", needs="!stores", storage=_NO_SLOTS, no_storage=_NO_SLOTS),
    entry(
        "slots_and_dict",
        gives="slots dict watchable",
        storage='__slots__ = ("__dict__", "__weakref__",$slot)',
    ),
    entry("builtin", "", "x.base", "dict builtin", bases="$x_base, ", args="$x_literal"),
    entry(
        "bare_builtin",
        needs="x.base",
        gives="builtin",
        bases="$x_base, ",
        args="$x_literal",
        storage=_NO_SLOTS,
        no_storage=_NO_SLOTS,
    ),
    entry("exception", gives="dict", bases="Exception, "),
    entry("module", gives="dict fixed_dict", bases="types.ModuleType, ", args='"m"'),
    entry("namespace", gives="dict fixed_dict", bases="types.SimpleNamespace, "),
)

METACLASS = Vocabulary(
    "metaclass",
    entry("none", needs="!in_meta"),
    entry("custom", gives="meta", meta="metaclass=Meta"),
    # The metaclass has its own say about the name, or about every lookup or call.
    *(
        entry(
            name, "", f"!in_meta {needs}", f"meta {gives}", meta="metaclass=Meta", meta_members=code
        )
        for name, needs, gives, code in (
            ("value", "on_class", "", '$name = "meta"'),
            ("method", "on_class", "", '$name = lambda *args, **options: "meta"'),
            ("descriptor", "on_class", "knob", "$name = Knob()"),
            ("data_descriptor", "on_class", "", '$name = property(lambda cls: "meta", note)'),
            ("getattr", "on_class", "", '__getattr__ = lambda cls, name: "meta"'),
            ("call", "constructor", "", "__call__ = lambda *a, **k: type.__call__(*a, **k)"),
        )
    ),
)


def _class(header: str, mark: int, *lines: str) -> str:
    return "\n    ".join((f"class {header}:", *lines, f"c = {mark}"))


def _home(name: str, needs: str, gives: str, holder: str, **classes: tuple[str, ...]) -> Entry:
    """Each of `classes` is its bases, then its lines; its double is derived from it."""
    sets = {}
    for cls, (bases, *lines) in classes.items():
        sets[f"def_{cls}"] = _class(f"{cls}({bases})", 1, *lines)
        double = "B" if cls == "A" else f"{cls}2"
        bases = bases.replace("Base", "Base2").replace("Middle", "Middle2")
        lines = [line.replace("$holds", "$double_holds") for line in lines]
        sets[f"def_{double}"] = _class(f"{double}({bases})", 2, *lines)
    return entry(name, "", needs, gives, holder=holder, **sets)


_BASE = ("$bases", "$storage", "$holds")
_GRAFT = "def mro(cls):\n        return [cls, Base, *type.mro(cls)[1:]]"

# Where along the lookup the member lives.
HOME = Vocabulary(
    "home",
    _home(
        "own", "!in_meta !inherited", "", "A", A=("$bases$meta", "$storage", "$holds", "$members")
    ),
    _home(
        "base", "!in_meta", "base", "Base", Base=_BASE, A=("Base, $meta", "$no_storage", "$members")
    ),
    _home(
        "distant_base",
        "!in_meta",
        "base",
        "Base",
        Base=_BASE,
        Middle=("Base", "$no_storage"),
        A=("Middle, $meta", "$no_storage", "$members"),
    ),
    _home(
        "mixin",
        "!in_meta",
        "base detached",
        "Base",
        Base=("", _NO_SLOTS, "$holds"),
        A=("Base, $bases$meta", "$storage", "$members"),
    ),
    _home(
        "custom_mro",
        "meta !in_meta",
        "detached",
        "Base",
        Base=("", _NO_SLOTS, "$holds"),
        Meta=("type", _GRAFT),
        A=("$bases$meta", "$storage", "$members"),
    ),
    _home(
        "metaclass",
        "in_meta",
        "detached",
        "Meta",
        Meta=("type", "$holds", "$members"),
        A=("$bases$meta", "$storage"),
    ),
)


# The members that a fast path for instances serves, and one that always fits.
_FAST = ("value", "function", "own_value", "slot", "property", "getattribute", "missing")


def _member(name: str, code: str, needs: str = "", gives: str = "", **sets: str) -> Entry:
    """`code` wraps the function `$f` or the value `$v`; the double wraps their doubles."""
    if name not in _FAST:
        needs += " !instances"
    if "own" not in gives.split() and name != "missing":
        needs += " !assigns"
    return entry(
        name,
        "",
        needs,
        gives + (" function" if "$f" in code else ""),
        def_M="M = " + code.replace("$f", "impl").replace("$v", "V"),
        def_M2="M2 = " + code.replace("$f", "other_impl").replace("$v", "W"),
        **sets,
    )


_READ = "!called class"
_LOOKUP = "!called !special !on_class"
_BOUND = "self, "
_NOT_HELD = {"holds": "", "double_holds": ""}
_SLOT = {"slot": ' "$name"', **_NOT_HELD}
_GETATTRIBUTE = {"member_key": "__getattribute__", "takes": "name, "}
_FALLBACK = 'def __getattr__(self, name):\n    return "fallback"'

MEMBER = Vocabulary(
    "member",
    _member("value", "$v", "!called", "cached"),
    _member("function", "$f"),
    _member("own_value", "$v", "x.instance dict !called !special", "cached own", **_NOT_HELD),
    _member("own_function", "$f", "x.instance dict !special", "own unbound", self="", **_NOT_HELD),
    _member("slot", "$v", "x.instance slots !called !special !detached", "cached own", **_SLOT),
    _member(
        "function_slot",
        "$f",
        "x.instance slots !special !detached",
        "own unbound",
        self="",
        **_SLOT,
    ),
    _member("inherited", "$f", "builtin called", **_NOT_HELD),
    _member("undefined", "$f", "optional", **_NOT_HELD),
    _member("missing", "$f", **_NOT_HELD),
    _member("property", "property($f)", f"{_READ} !stores", "data wrapper"),
    _member("settable_property", "property($f, note)", _READ, "wrapper"),
    _member("property_subclass", "Property($f, note)", _READ, "wrapper"),
    _member("descriptor", "Getter($f)", _READ, "descriptor", self=_BOUND),
    _member("data_descriptor", "Accessor($f)", _READ, "descriptor", self=_BOUND),
    _member("getattr", "$f", _LOOKUP, member_key="__getattr__", takes="name, "),
    _member("getattribute", "$f", f"{_LOOKUP} class", "opaque", **_GETATTRIBUTE),
    _member("both_hooks", "$f", f"{_LOOKUP} class", "opaque", members=_FALLBACK, **_GETATTRIBUTE),
    _member(
        "setattr", "$f", f"{_READ} stores", "data", member_key="__setattr__", takes="name, v, "
    ),
    _member("borrowed_attribute", "$alien_attribute", _READ, "data"),
    _member("borrowed_method", "$alien_method", "class called", "data"),
    _member("classmethod", "classmethod($f)", "class", "wrapper", self=_BOUND),
    _member("staticmethod", "staticmethod($f)", "class", "wrapper unbound", self=""),
    _member("bound", "types.MethodType($f, 0)", "called", self=_BOUND),
    _member("computed", "property(lambda self: $f)", "called class", "data unbound", self=""),
    _member("builtin", "$on_numbers", "called takes_v"),
)

# Whether the instance has an attribute of the member's name too.
OWN = Vocabulary(
    "own",
    entry("none", needs="!own"),
    entry("member", needs="own", setup="X.$name = M"),
    entry("unset", needs="own !instances"),
    entry(
        "member_in_own_dict",
        needs="own dict !fixed_dict",
        setup='X.__dict__ = {"b": 0, "$name": M}',
    ),
    entry(
        "member_among_many",
        needs="own dict",
        setup="vars(X).update(dict.fromkeys(map(str, range($many))))\nX.$name = M",
    ),
    entry(
        "assigned_in_own_dict",
        needs="dict !own !opaque !fixed_dict",
        setup='X.__dict__ = {"$name": $own_value}',
    ),
    entry("assigned", needs="dict !own !data !special", setup="X.$name = $own_value"),
    entry("in_dict", needs="dict !own !opaque", setup='vars(X)["$name"] = $own_value'),
)


def _payload(name: str, code: str, needs: str = "", gives: str = "", double: str = "") -> Entry:
    return entry(
        name,
        needs=needs,
        gives=gives,
        v_literal=code,
        def_V="V = $v_literal",
        def_W=f"W = {double or code}",
    )


def _sorted_payloads(*sorts: str) -> list[Entry]:
    """Each sort twice: where any answer will do, and where the operation asks for this one."""
    return [
        _payload(name, f"${sort}", needs, double=f"${sort}_or_not")
        for sort in sorts
        for name, needs in ((sort, "!returns"), (f"proper_{sort}", f"returns.{sort}"))
    ]


_PAYLOAD_SORTS = ("int", "small", "index", "float", "bool", "none", "str", "type")

# The answer that the member holds or returns.
PAYLOAD = Vocabulary(
    "payload",
    *_sorted_payloads(*_PAYLOAD_SORTS),
    _payload("list", "$list", "!returns"),
    _payload("tuple", "$tuple", "!returns"),
    _payload("token", "Token()", "!returns", "token", "$stranger"),
    entry(
        "own_instance",
        needs="class cached !own !in_meta !special",
        gives="own_instance",
        v_literal="V",
        def_V="V = A($args)",
        def_W="W = B($args)",
        setup="$holder.$name = V",
        **_NOT_HELD,
    ),
    _payload("function", "same", "!returns", double="len"),
    _payload("lookalike", "$lookalike"),
    _payload("int_subclass", "$almost_int", "returns.int"),
    _payload("float_subclass", "Float($float)", "returns.float"),
    _payload("str_subclass", "Str($str)", "returns.str"),
    _payload("iterator", "iter((1, 2))", "returns.iterator", "one_shot", "iter([3, 4])"),
)

# The parameters of `impl`.
SHAPE = Vocabulary(
    "shape",
    entry("exact", parameters="$self$takes"),
    entry("default", gives="extra default", parameters="$self$takes$spare", spare="extra=5"),
    entry("keyword_only", gives="extra keyword_only", parameters="$self$takes*, extra=5"),
    entry("variadic", parameters="$self$takes*rest, **options"),
    entry("positional_only", needs="!unbound", parameters="$self/, $takes"),
    entry("one_too_many", parameters="missing, $self$takes"),
)

_RECURSE = """\
if DEPTH[0] < DEPTH[1]:
    DEPTH[0] += 1
    try:
        $operate_on_globals
    finally:
        DEPTH[0] -= 1
$answer V"""

_DEFER = '$answer NotImplemented if type(v) is not int and hasattr(v, "__radd__") else 1'

BODY = Vocabulary(
    "body",
    entry("constant", gives="answers", does="$answer $v_literal"),
    entry("global", "", "!one_shot", "answers reads_v", does="$answer V"),
    entry("argument", needs="takes_v called !returns", does="$answer v"),
    entry("self", needs="!unbound !endless !returns", does="$answer self"),
    entry("builtin", "", "!returns", "reads_builtin", does="$answer abs(-7)"),
    entry("class_attribute", needs="class !unbound !opaque !returns", does="$answer self.c"),
    entry("default", needs="extra !returns", does="$answer extra"),
    entry("cell", "", "!one_shot", "answers cell", does="$answer cell"),
    entry("counts", "", "", "answers counts stores", does="CALLS[0] += 1\n$answer $v_literal"),
    entry("initializes", needs="constructor !unbound", does="self.b = $stranger"),
    entry("raises", does="raise $raised"),
    entry("getter_raises", needs="!called", does='raise AttributeError("no")'),
    entry("raises_rarely", gives="stores", does="if next(RARELY):\n    raise $raised\n$answer V"),
    entry("inspects_caller", needs="!returns !yields", does="return sys._getframe(1).f_lineno"),
    entry("reads_exception", needs="!returns", does="$answer sys.exception()"),
    entry("declines", needs="special", does="$answer NotImplemented"),
    entry("defers", needs="reflects", does=_DEFER),
    entry("generates", needs="returns.iterator", does="yield 1\nyield 2"),
    entry("recurses", needs="function !stores !yields !parade", gives="recursive", does=_RECURSE),
)

_IMPL = "$define impl($parameters):\n    $inside\n    $does"
_FACTORY = "def make(cell):\n    " + _IMPL.replace("\n", "\n    ") + "\n    return impl"

# How `impl` and its double come to be: which of code, version, globals and closure they share.
MAKER = Vocabulary(
    "maker",
    entry(
        "separate",
        needs="!cell",
        def_impl=_IMPL,
        def_other_impl="$define other_impl($parameters):\n    $answer W",
    ),
    entry(
        "one_factory",
        def_make=_FACTORY,
        def_impl="impl = make(V)",
        def_other_impl="other_impl = make(W)",
    ),
    # As if imported: the function has other globals than its caller, and other builtins too.
    *(
        entry(
            f"foreign_{name}",
            needs=f"reads_{name}",
            gives="foreign",
            def_make=_FACTORY,
            def_SPACE='SPACE = {"V": V, "tick": lambda: tick(), "__builtins__": $private}',
            def_impl="impl = types.FunctionType(make.__code__, SPACE)(V)",
            def_other_impl="other_impl = make(W)",
        )
        for name in ("v", "builtin")
    ),
    entry(
        "two_builtins",
        needs="reads_builtin",
        def_make=_FACTORY,
        def_SPACE='SPACE = {"tick": int, "__builtins__": {**vars(builtins), "abs": str}}',
        def_impl="impl = make(V)",
        def_other_impl="other_impl = types.FunctionType(make.__code__, SPACE)(W)",
    ),
    entry(
        "two_namespaces",
        needs="reads_v",
        def_make=_FACTORY,
        def_impl="impl = make(V)",
        def_other_impl='other_impl = types.FunctionType(make.__code__, {"V": W, "tick": int})(W)',
    ),
)

VOCABULARIES = (
    *(OBJECT, LAYOUT, METACLASS, HOME, MEMBER, OWN, PAYLOAD, SHAPE, BODY, MAKER),
    *(words(f"{sort}_or_not", f"${sort}", "$stranger", "$lookalike") for sort in _PAYLOAD_SORTS),
    words(
        "lookalike", "True", "Int(1)", "Float(0.0)", 'Str("a")', "Index(1)", "2**30", "2**63", "-1"
    ),
    # More names than fit among shared keys, in one byte, or in the 16 bits of a cache.
    words("many", "40", "300", "66000"),
    words("private", "dict(vars(builtins))", "{**vars(builtins)}"),
    words("almost_int", "Int($int)", "$bool", "Index($index)"),
    Vocabulary(
        "own_value",
        entry("value", "W", "!called"),
        entry("function", "lambda *args, **options: W", "called"),
        tagged=False,
    ),
    words(
        "raised",
        *("ValueError", 'AttributeError("no")', "KeyError(1)", "IndexError", "TypeError"),
        "StopIteration(1)",
    ),
    words("alien_attribute", "Slotted.first", "int.real", "complex.imag", "slice.start"),
    words(
        "alien_method",
        *("list.append", "str.upper", "dict.get", "list.copy", "int.__add__", "object.__init__"),
        *("dict.__getitem__", 'vars(dict)["fromkeys"]'),
    ),
)
