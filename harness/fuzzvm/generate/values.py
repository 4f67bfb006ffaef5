"""Builtin values by sort, on both sides of each boundary that a fast path checks."""

from fuzzvm.generate.vocabulary import Entry, Vocabulary, entry, words

# For each sort: the type that a look-alike may subclass, then its values. Every `small` is safe
# as an exponent, a shift or a repeat count, and every iterable is short.
_SORTS: dict[str, tuple[str, ...]] = {
    "int": (
        *("int", "0", "1", "2", "-1", "7", "-5", "256", "1000", "1024", "32768", "10**9"),
        *("2**30 - 1", "-(2**30) + 1", "2**29", "2**30", "2**31", "2**53 + 1", "2**63", "-(2**63)"),
    ),
    "small": ("int", "0", "1", "2", "3", "-1", "-2", "31", "64"),
    "index": ("int", "0", "1", "2", "-1", "-3", "3"),
    "float": (
        *("float", "0.0", "-0.0", "1.0", "1.5", "-2.5", "0.5", "2.0**53", "1e308", "5e-324"),
        *("1e999", "1e999 - 1e999"),
    ),
    "complex": ("complex", "0j", "1 + 2j"),
    "bool": ("", "True", "False"),
    "none": ("", "None"),
    "str": ("str", '""', '"a"', '"abc"', '"a b c"', r'"\xe9ab"', r'"a\u20acb"', r'"ab\U0001f600"'),
    "format": ("str", '"%s"', '"%r"', '"%d"', '"%.1f"'),
    "bytes": ("bytes", 'b""', 'b"abc"'),
    "list": ("list", "[]", "[1]", "[1, 2]", "[1, 2, 3]", '[0.5, "a", None]', "[3, 1, 2, 0]"),
    "tuple": ("tuple", "()", "(1,)", "(1, 2)", "(1, 2, 3)", '(0.5, "a", None)', "([], 2, 3)"),
    "pair": ("tuple", "(1, 2)", '(1.5, "a")', "(1000, [])"),
    "triple": ("tuple", "(1, 2, 3)", '(1.5, "a", None)'),
    "three": ("list", "[1, 2, 3]", '[0.5, "a", None]'),
    "row": ("list", "[1, 2]", "[1.5, 1000]"),
    "dict": ("dict", '{"a": 1, 1: 2}', '{"a": 1.5, "v": 2}', '{0: "x", 1: "y", 2: "z"}', "{}"),
    "keywords": ("dict", '{"v": 1}', '{"a": 1.5, "v": 2}', "{}"),
    "mapping": (
        "",
        'collections.defaultdict(int, {"a": 1})',
        'collections.OrderedDict({"a": 1, 1: 2})',
        'collections.Counter("aab")',
        'types.MappingProxyType({"a": 1, 1: 2})',
        'Defaulting({"a": 1})',
        "$frozen",
    ),
    "key": ("", '"a"', '"v"', "1", "0", "1.0", "(1, 2)", "Token", "None"),
    "set": ("set", "{1, 2}", '{"a"}', "set()"),
    "frozenset": ("frozenset", "frozenset({1, 2})", 'frozenset({"a"})'),
    "range": (
        *("", "range(3)", "range(0)", "range(5, 0, -2)", "range(2**30 - 2, 2**30 + 2)"),
        *(
            "range(2**63 - 3, 2**63 - 1)",
            "range(2**63 - 1, 2**63 + 1)",
            "range(0, 2**63 - 1, 2**62)",
        ),
    ),
    "iterable": ("", '{"a": 1}.items()', "collections.deque([1, 2])", 'bytearray(b"ab")'),
    "slice": ("", "slice(1, 3)", "slice(None)", "slice(None, None, -1)", "slice(-9, 2**63)"),
    "type": ("", "int", "float", "str", "object", "Token", "bool", "(int, str)", "int | None"),
    "error": ("", "ValueError", "KeyError", "KeyError(1)", "StopIteration"),
    "errors": ("", "Exception", "KeyError", "LookupError", "(KeyError, ValueError)"),
    "token": ("", "Token()"),
    "nullary": ("", "list", "dict", "int", "tuple", "Token", '"Ab".lower', "[1].copy", "{}.copy"),
    "on_numbers": (
        *("", "abs", "float", "int", "bool", "str", "type", "round", "repr", "operator.neg"),
        *("math.floor", "math.sqrt", "int.bit_length", "(1).__add__", "[1, 2].count", "{1: 2}.get"),
        "functools.partial(max, 1)",
    ),
    "on_lists": (
        *(
            "",
            "len",
            "tuple",
            "list",
            "sorted",
            "sum",
            "max",
            "any",
            "type",
            "str",
            "dict.fromkeys",
        ),
        *("list.copy", "list.__len__", '"".join', "operator.itemgetter(0)"),
    ),
    "on_strings": ("", "len", "str", "str.upper", "str.split", "ord", '"a b".split', "tuple"),
    "ascii": ("str", '"abc"', '"a b c"'),
    "wide": ("str", r'"ab\u20ac"', r'"ab\xe9"'),
    "position": ("int", "0", "1"),
    "digit": ("int", "0", "2", "7", "-5", "1000"),
    "generating": ("", "Fresh()"),
    "streams": ("", "functools.partial(stream, (1, 2))"),
    "heir": ("", "Heir(1)"),
    "heir_class": ("", "Heir"),
    "routine": ("", "same", "swap", "closing(1)"),
    # One for each way in which a call is made.
    "callable": (
        *("", "ascii", "format", "sorted", "len", "list", "str", "tuple", "type", "isinstance"),
        *("str.upper", "str.strip", "str.split", "str.join", "same", "Box", "Box(0).get"),
        "Box(0).get_or",
    ),
    "callee": ("", "same", "len"),
    "keyword_callee": ("", "same", "Box(0).get", "Box"),
    "keyword_holders": ("", "holding(staticmethod, $keyword_callee)"),
    "readers": ("", "reader"),
    "string_type": ("", "str"),
    "subclassed": ("", "Row([1, 2])"),
    "spent": ("", "iter(())"),
    "holders": ("", "holding(staticmethod, $callable)"),
    "binary": (
        *("", "max", "divmod", "isinstance", "operator.add", "math.copysign", "complex", "slice"),
        *("int.__add__", "{1: 2}.get", "[1, 2].index"),
    ),
}

# The sorts that chains, guards and look-alikes know; the others are variants of these.
FAMILY = {sort: base or sort for sort, (base, *_) in _SORTS.items()}
BASE = {sort: base for sort, (base, *_) in _SORTS.items()}


def _twins(o: str) -> Vocabulary:
    """What may replace operand `o`: often equal to it, or passing most of the same checks."""
    big = o.upper()

    def twin(name: str, code: str, needs: str = "") -> Entry:
        return entry(name, code, needs.replace("@", f"{o}."))

    return Vocabulary(
        f"{o}_twin",
        twin("same_sort", f"${o}_another", "@value"),
        twin("stranger", "$stranger", "!closed"),
        twin("spy", "Spy()"),
        twin("its_type", f"type({big})"),
        twin("subclass", f'type("Sub", (${o}_base,), {{}})({big})', "@value @base"),
        twin(
            "overriding_subclass",
            f'type("Sub", (${o}_base,), {{"$name": lambda *args: 42, "__iter__": None}})({big})',
            "@value @base member !constructor",
        ),
        twin("hostile_subclass", f'type("Sub", (${o}_base,), {{$hostile}})({big})', "@value @base"),
        twin("negated", f"-{big}", "@value @number"),
        # These compare equal to the operand, if anything does.
        twin("equal_float", f"({big} or -{big})", "@value @float @narrowed"),
        twin("equal_number", f"$number_type({big})", "@value @number @narrowed"),
        twin("as_bool", f"bool({big})", "@value @number"),
        twin("as_float", f"float({big})", "@value @int"),
        twin("as_index", f"Index({big})", "@value @int"),
        twin("not_compact", f"{big} + 2**30", "@value @int !growing"),
        twin("huge", f"({big} + 1) << 1100", "@value @int !growing"),
        twin("as_complex", f"complex({big})", "@value @float"),
        twin("as_int", f"int({big})", "@value @bool"),
        twin("uninterned", f'"".join([*{big}])', "@value @str"),
        twin("as_bytes", f"{big}.encode()", "@value @str"),
        twin("as_tuple", f"tuple({big})", "@value @list"),
        twin("as_list", f"list({big})", "@value @tuple"),
        twin("longer", f"{big} + {big}[:1]", "@value @sequence"),
        twin("shorter", f"{big}[:-1]", "@value @sequence"),
        twin("as_iterator", f"iter({big})", "@value @sequence"),
        twin("as_generator", f"(item for item in {big})", "@value @sequence"),
        twin("as_mapping", "$mapping", "@value @dict"),
        twin("as_frozenset", f"frozenset({big})", "@value @set"),
        twin("as_set", f"set({big})", "@value @frozenset"),
        twin("sibling", "A($args)", "@instance"),
        twin("dressed_sibling", 'dressed(A($args), {"z": 0, "$name": W})', "@instance dict"),
        twin("other_class", "B($args)", "@instance"),
        twin("derived", 'type("Sub", (A,), {"$member_key": M2})($args)', "@instance"),
        twin("impostor", "Impostor(A)", "@instance"),
        twin("proxy", "weakref.proxy(X)", "@instance dict !builtin !orphaned"),
        twin("super", "super(A, X)", "@instance"),
        twin("other_class_object", "B", "@class"),
        twin("derived_class", 'type("Sub", (A,), {"$member_key": M2})', "@class"),
        twin("its_instance", "A($args)", "@class !constructor !in_meta"),
        twin("other_module", "module($name=M2)", "@module"),
        twin("namespace", "types.SimpleNamespace($name=M2)", "@module"),
        twin("other_function", "other_impl", "@function"),
        twin("bound_function", "types.MethodType(other_impl, X)", "@function"),
        twin("rebound", "types.MethodType(impl, Active())", "@method"),
        twin("other_method", "types.MethodType(other_impl, Token())", "@method"),
        twin("bound_builtin", "types.MethodType(max, 1)", "@method"),
    )


def _operand(code: str) -> str:
    """Parenthesize a value that is spelled as arithmetic."""
    arithmetic = code[0] in "-0123456789" and not code.replace(".", "").isalnum()
    return f"({code})" if arithmetic or "|" in code else code


VOCABULARIES = (
    *(
        Vocabulary(sort, *(Entry(code, _operand(code)) for code in values), tagged=False)
        for sort, (_, *values) in _SORTS.items()
    ),
    Vocabulary(
        "frozen",
        entry("frozendict", 'frozendict({"a": 1, 1: 2})', "3.15"),
        entry("proxy", 'types.MappingProxyType({"a": 1})', "!3.15"),
        tagged=False,
    ),
    words(
        "stranger",
        *("$int", "$float", "$bool", "None", "$str", "$bytes", "$list", "$tuple", "$dict"),
        *("$set", "$range", "$complex", "Token()", "Token", "len"),
    ),
    words("number_type", "float", "Float", "complex", "bool"),
    words(
        "hostile",
        '"__eq__": lambda a, b: True, "__hash__": lambda a: 1',
        '"__bool__": lambda a: False',
        '"__len__": lambda a: 1',
        '"__iter__": lambda a: iter((7, 8))',
        '"__str__": lambda a: a, "__repr__": lambda a: "sub"',
        '"__radd__": lambda a, b: 0.5, "__rmul__": lambda a, b: True',
        '"__rtruediv__": lambda a, b: 1, "__rpow__": lambda a, b: 1',
        '"__gt__": lambda a, b: [], "__lt__": lambda a, b: 2',
        '"__missing__": lambda a, key: 9',
    ),
    _twins("x"),
    _twins("y"),
)
