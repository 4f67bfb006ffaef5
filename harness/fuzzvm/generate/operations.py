"""Operations: the site under test. Each reads `$x` and perhaps `$y`, and leaves its answer in `r`.

An operation must end, and must not grow its operands, whatever they are. One that is safe only
for the sorts it names gives `closed`, and its operands are then replaced by look-alikes alone.
"""

from fuzzvm.generate.vocabulary import Entry, Vocabulary, entry, words

_SIGNATURES: list[Vocabulary] = []


def _op(
    name: str,
    code: str,
    sorts: str,
    member: str = "",
    gives: str = "",
    needs: str = "",
    **sets: str,
) -> Entry:
    """An operation on the builtin `sorts` ("x" or "x,y", separated by spaces).

    `member` is what an object defines to take part: "a" for an attribute, or a method with the
    parameters that follow self. `result` names the sort of `r` where it is not that of `x`, and
    `returns` the sort that the method ought to return.
    """
    _SIGNATURES.append(words(f"sorts_{name}", *sorts.split()))
    if member:
        attribute, called, parameters = member.partition("(")
        sets |= {"name": attribute, "member_key": attribute}
        gives += " member called" if called else " member"
        gives += " special" if attribute.startswith("__") else ""
        if parameters := parameters.rstrip(")"):
            sets["takes"] = parameters + ", "
            gives += " takes_v" if "v" in parameters else ""
    if "returns" in sets:
        gives += f" returns returns.{sets['returns']}"
    return entry(name, code, needs, gives, **sets)


_NUMBERS = "int,int float,float int,float float,int"
_SUMMANDS = f"{_NUMBERS} str,str list,list tuple,tuple bytes,bytes"
_ORDERED = "int,int float,float str,str int,float tuple,tuple"
_ANY = "int float str list tuple dict bool none token"
_BASES = "int,int list,float tuple,str dict,token str,list float,none"
_ITERABLES = "list tuple range str dict iterable bytes"
_ITEMS = (
    "list,index row,index triple,index tuple,index str,index bytes,index list,slice"
    " dict,key mapping,key wide,position"
)
_UNARY_CALLS = "on_numbers,int on_numbers,float on_lists,list on_strings,str"
_ITERATED = {"member": "__iter__()", "returns": "iterator"}

_ATTRIBUTES = (
    _op("load_attr", "r = $x.a", _BASES, "a", "objects"),
    _op("load_own", "r = $x.a", _BASES, "a", "objects instances assigns"),
    _op("store_own", "$x.a = r = $y", _BASES, "a", "objects instances assigns stores"),
    _op("getattr", 'r = getattr($x, "a", None)', _BASES, "a", "objects", builtin="getattr"),
    _op("load_class", "r = $x.__class__", _ANY, "__class__", "optional", result="type"),
    _op("load_builtin_attr", "r = $x.real", "int float complex bool", "real"),
    _op("load_member", "r = $x.start", "range slice", "start", result="int"),
    _op("store_attr", "$x.a = $y\nr = $x.a", _BASES, "a", "objects stores"),
    _op("store_only", "$x.a = r = $y", _BASES, "a", "objects stores"),
    _op("update_attr", "$x.a += 1\nr = $x.a", _BASES, "a", "objects stores", returns="int"),
    _op("store_delete", "$x.a = $y\nr = $x.a\ndel $x.a", _BASES, "a", "objects stores"),
    _op(
        "store_order",
        "r = A($args)\nr.b = $x\nr.a = $y\ndel r.b\nr.b = 1\nr = [*vars(r).items()]",
        _BASES,
        "a",
        "objects stores classes",
        result="list",
    ),
    _op("super_attr", "r = super(A, $x).a", _BASES, "a", "objects inherited", builtin="super"),
    _op(
        "super_call", "r = super(A, $x).a($y)", _BASES, "a(v)", "objects inherited", builtin="super"
    ),
    _op(
        "super_in_method",
        "r = $x.up($y)",
        _BASES,
        "a(v)",
        "objects inherited",
        members="def up(self, v):\n    return super().a(v)",
    ),
    _op("method", "r = $x.a()", _BASES, "a()", "objects"),
    _op("method_arg", "r = $x.a($y)", _BASES, "a(v)", "objects"),
    _op("method_keyword", "r = $x.a(v=$y)", _BASES, "a(v)", "objects"),
    _op("bound_method", "r = $x.a\nr = r($y)", _BASES, "a(v)", "objects"),
    _op("unbound_method", "r = type($x).a($x, $y)", _BASES, "a(v)", "objects"),
    _op(
        "odd_name",
        "r = FETCH(ODD), $x",
        "int",
        result="pair",
        def_NAME="NAME = $odd_name",
        def_ODD='ODD = type("Odd", (), {NAME: 1})()',
        def_FETCH="FETCH = lambda o: o.a\n"
        "FETCH.__code__ = FETCH.__code__.replace(co_names=(NAME,))",
    ),
    _op("import_from", "from math import pi as r\nr += $x", "float int"),
)

_RECURSIONS = (
    *(
        entry(
            f"{'bound_' * bound}{name}",
            f"def dive({'self, ' * bound}n{spare}):\n    return n and DIVE({passed})\n"
            f"DIVE = {'types.MethodType(dive, 0)' if bound else 'dive'}",
        )
        for bound in (False, True)
        for name, spare, passed in (
            ("exact", "", "n - 1"),
            ("default", ", spare=0", "n - 1"),
            ("keyword", "", "n=n - 1"),
        )
    ),
    entry("star", "def DIVE(n):\n    return n and DIVE(*[n - 1])"),
    entry("constructor", "class DIVE:\n    def __init__(self, n):\n        n and DIVE(n - 1)"),
)

_CALLS = (
    _op("call", "r = $x()", "nullary", "__call__()", "call"),
    _op("call_arg", "r = $x($y)", _UNARY_CALLS, "__call__(v)", "call"),
    _op("call_two", "r = $x(1, $y)", "binary,int binary,float", "__call__(u, v)", "call"),
    _op("call_keyword", "r = $x(v=$y)", "nullary,int", "__call__(v)", "call"),
    _op("call_mixed", "r = $x(1, v=$y)", "binary,float", "__call__(u, v)", "call"),
    _op("call_star", "r = $x(*$packed)", _UNARY_CALLS, "__call__(v)", "call"),
    _op("call_stars", 'r = $x(**{"v": $y})', "nullary,int", "__call__(v)", "call"),
    _op("call_spread", "r = (lambda *a, **k: (a, k))(*$x, **$y)", "tuple,keywords list,keywords"),
    _op(
        "call_generator",
        "r = None\nfor r in $x($y): pass",
        _UNARY_CALLS,
        "__call__(v)",
        "call objects yields",
        answer="yield",
    ),
    _op(
        "call_coroutine",
        "r = finish(wait($x, $y))",
        _UNARY_CALLS,
        "__call__(v)",
        "call objects yields",
        define="async def",
    ),
    _op(
        "make_function",
        "r = (lambda a=$x, *, b=$y: (a, b))()",
        "int,float",
        result="tuple",
    ),
    _op("make_closure", "r = closing($x)($y)", _SUMMANDS),
    _op("call_many", "r = spread($x, $y, 3, 4, 5)", "int,float token,token", result="tuple"),
    _op("unbind_cell", "r = unbinding($x)", "int token"),
    _op("unbind_global", "r = publish($x)", "int token"),
    _op("function_attr", "r = len($x.__code__.co_code), $x.__defaults__", "routine", result="pair"),
    _op(
        "recurse",
        "r = DIVE(DEPTH[1]), $x",
        "int",
        gives="recursive",
        result="pair",
        def_DIVE="$recursion",
    ),
    _op(
        "other_super",
        'NAMES["super"] = (builtins.super, $x)[i & 7 == 7]\nr = super(Heir, $y).$inherited',
        "binary,heir",
        setup='NAMES[Str("z")] = 0',  # With such a key, no global can pass for a constant.
        result="unknown",
    ),
    _op(
        "release_order",
        "DEATHS.clear()\nt, u = Noisy($x), Noisy(0)\n$overwriting\nr = [*DEATHS]",
        "int",
        result="list",
    ),
    _op("make_class", "class C: a = $x\nr = C().a", "int token"),
)

_BUILTINS = (
    _op(
        "len",
        "r = len($x)",
        "list tuple str dict bytes set range",
        "__len__()",
        builtin="len",
        result="int",
        returns="int",
    ),
    _op(
        "isinstance",
        "r = isinstance($x, $y)",
        "int,type float,type bool,type str,type token,type",
        "__class__",
        "optional",
        builtin="isinstance",
        result="bool",
        returns="type",
    ),
    _op(
        "instance_check",
        "r = isinstance($y, $x)",
        "type,int type,token",
        "__instancecheck__(v)",
        result="bool",
    ),
    _op("type", "r = type($x)", _ANY, "__class__", "optional", builtin="type", result="type"),
    _op("str", "r = str($x)", _ANY, "__str__()", builtin="str", result="str", returns="str"),
    _op("tuple", "r = tuple($x)", _ITERABLES, builtin="tuple", result="tuple", **_ITERATED),
    _op("abs", "r = abs($x)", "int float", "__abs__()", builtin="abs"),
    _op("int", "r = int($x)", "int float bool", "__int__()", result="int", returns="int"),
    _op("float", "r = float($x)", "int float", "__float__()", result="float", returns="float"),
    _op("min", "r = min($x, $y)", _ORDERED, "__gt__(v)", builtin="min"),
    _op("sorted", "r = sorted($x, reverse=True)", "list tuple", builtin="sorted", result="list"),
    _op("reduce", "r = $reducer(item for item in $x)", "list tuple", builtin="any", result="bool"),
    _op("copysign", "r = math.copysign(1, $x)", "float int", result="float"),
    _op(
        "append",
        "$x.append($y)\nr = $x.pop()",
        "list,int list,token",
        "append(v)",
        "stores",
        result="unknown",
    ),
    _op("append_new", "r = [$x]\nr.append($y)", "int,token token,float", result="list"),
    _op("append_unbound", "list.append($x, $y)\nr = list.pop($x)", "list,float", "", "stores"),
    _op("add_item", "$x.add($y)\nr = len($x)\n$x.discard($y)", "set,key", "add(v)", result="int"),
    _op("get", "r = $x.get($y)", "dict,key mapping,key", "get(v)", result="unknown"),
    _op("count", "r = $x.count($y)", "list,int tuple,int str,str", "count(v)", result="int"),
    _op("copy", "r = $x.copy()", "list dict set", "copy()"),
    _op("unbound_split", "r = str.split($x)", "str", result="list"),
    _op("split", "r = $x.split()", "str bytes", "split()", result="list"),
    _op("bit_length", "r = $x.bit_length()", "int bool", "bit_length()"),
    _op("descriptor_call", "r = $descriptor", "str,str list,int dict,key", result="unknown"),
)

_ARITHMETIC = (
    _op("add", "r = $x + $y", _SUMMANDS, "__add__(v)"),
    _op("subtract", "r = $x - $y", _NUMBERS, "__sub__(v)"),
    _op("multiply", "r = $x * $y", _NUMBERS, "__mul__(v)", "closed"),
    _op(
        "repeat", "r = $x * $y", "str,small tuple,index list,index", "__mul__(v)", "closed growing"
    ),
    _op("divide", "r = $x / $y", _NUMBERS, "__truediv__(v)", result="float"),
    _op("floor_divide", "r = $x // $y", _NUMBERS, "__floordiv__(v)"),
    _op("modulo", "r = $x % $y", _NUMBERS, "__mod__(v)"),
    _op(
        "power", "r = $x ** $y", "int,small float,small float,float", "__pow__(v)", "closed growing"
    ),
    _op("shift", "r = $x $shift $y", "int,small", "__lshift__(v)", "closed growing"),
    _op("bitwise", "r = $x $bitop $y", "int,int bool,bool set,set dict,dict", "__or__(v)"),
    _op("add_objects", "r = $x + $y", "int,token", "__add__(v)", "objects instances reflects"),
    _op("reflected_add", "r = $y + $x", _NUMBERS, "__radd__(v)"),
    _op("reflected_divide", "r = $y / $x", _NUMBERS, "__rtruediv__(v)", result="float"),
    _op("in_place", "r = $x\nr $arith= $y", _NUMBERS, "__iadd__(v)", "closed"),
    _op(
        "concatenate",
        "r = $x\nr += $y\nr += $y",
        "str,str str,format tuple,tuple",
        "__iadd__(v)",
        "closed",
    ),
    _op("negate", "r = -$x", "int float bool complex", "__neg__()"),
    _op("invert", "r = ~$x", "int bool", "__invert__()"),
    _op("plus", "r = +$x", "int float bool", "__pos__()"),
    _op("formula", "r = $term $arith $term", _NUMBERS, "", "closed"),
    _op(
        "shared_formula", "t = $term\nr = t $arith $term, t", _NUMBERS, "", "closed", result="pair"
    ),
    _op("right_temporary", "r = $x $arith ($y $arith $x)", "int,int float,float", "", "closed"),
    _op("percent", "r = $y % $x", "float,format int,format", result="str"),
    _op(
        "format",
        't, u = $x, $y\nr = f"{t}{u!r}"',
        "int,str float,int str,none",
        "__format__(v)",
        result="str",
    ),
    _op("format_one", 't = $x\nr = f"{t$spec}"', "int float str", "__format__(v)", returns="str"),
    _op("template", 'r = t"{$x}{$y!r:3}".values', "int,str", needs="3.14", result="tuple"),
)

_TESTS = (
    _op("equal", "r = $x $equality $y", _ORDERED, "__eq__(v)", "optional", result="bool"),
    _op("compare", "r = $x $order $y", _ORDERED, "__lt__(v)", result="bool"),
    _op("branch_compare", "r = 1 if $x $comparison $y else 2", _ORDERED, "__eq__(v)", result="int"),
    _op("chain_compare", "r = 0 <= $x < $y", _NUMBERS, "__lt__(v)", result="bool"),
    _op(
        "branch", "r = 1 if $x else 2", _ANY, "__bool__()", "optional", result="int", returns="bool"
    ),
    _op("branch_len", "r = 1 if $x else 2", "list str", "__len__()", result="int", returns="small"),
    _op("not", "r = not $x", _ANY, "__bool__()", "optional", result="bool", returns="bool"),
    _op("or", "r = $x $boolop $y", "int,int str,str none,int list,list", "a"),
    _op("is", "r = $x is $singleton", "none bool int token", "a", result="bool"),
    _op(
        "contains",
        "r = $y $membership $x",
        "set,key frozenset,key dict,key mapping,key tuple,int list,float str,str range,small",
        "__contains__(v)",
        result="bool",
    ),
    _op(
        "match_keys",
        'match $x:\n    case {"a": r}: pass\n    case _: r = 0',
        "dict mapping",
        result="int",
    ),
    _op(
        "in_constant",
        "r = $x in $constants",
        "int float str",
        "__eq__(v)",
        "optional",
        result="bool",
    ),
    _op(
        "hash",
        "r = {1: 2, $x: 3}[$x]",
        "int str tuple",
        "__hash__()",
        "optional",
        result="int",
        returns="int",
    ),
    _op("match", "match $x:\n    case $pattern: pass\n    case _: r = 0", "pair row dict int", "a"),
    _op(
        "except",
        "try: raise $y\nexcept $x as e: r = e",
        "errors,error",
        result="token",
    ),
    _op("except_star", "try: raise KeyError\nexcept* $x as e: r = e", "errors", result="token"),
    _op(
        "with",
        "with $x as r: r = r, 1 // $y",
        "int,small",
        "__enter__()",
        "objects",
        members="def __exit__(self, *error):\n    return self.c == 1",
        result="tuple",
    ),
    _op(
        "with_exit",
        "with $x as r: r = 1 // $y",
        "int,small",
        "__exit__(t, u, v)",
        "objects",
        members="def __enter__(self):\n    return self.c",
        result="int",
    ),
)

_CONTAINERS = (
    _op("subscript", "r = $x[$y]", _ITEMS, "__getitem__(v)", "endless", result="unknown"),
    _op("getitem", "r = $x[$y]", _ITEMS, "__getitem__(v)", "endless objects"),
    _op("missing", "r = $x[$y]", "dict,key", "__missing__(v)", result="int"),
    _op("index", "r = $y[$x]", "index,list index,tuple", "__index__()", returns="index"),
    _op("slice", "r = $x[$y:3]", "list,index tuple,index str,index", "__getitem__(v)", "endless"),
    _op("stepped_slice", "r = $x[::$y]", "list,index str,index", "__getitem__(v)", "endless"),
    _op("constant_slice", "r = $x[1:]", "list tuple str", "__getitem__(v)", "endless"),
    _op(
        "store_item",
        "$x[$y] = i\nr = $x[$y]",
        "list,index dict,key mapping,key",
        "__setitem__(u, v)",
        "stores",
        result="int",
    ),
    _op("delete_item", "$x[$y] = r = 1\ndel $x[$y]", "dict,key", "__delitem__(v)", "stores"),
    _op("store_slice", "r = [0, 1, 2]\nr[$y:2] = $x", "list,index tuple,index", result="list"),
    _op("unpack", "t, r = $x", "pair row", result="int", **_ITERATED),
    _op("unpack_three", "r, t, u = $x\nr = u, t, r", "triple three", result="tuple"),
    _op("unpack_rest", "t, *r = $x", _ITERABLES, result="list", **_ITERATED),
    _op("repack", "t = $x, $y\n$unpacking", _NUMBERS),
    _op("pass_tuple", "t, r = swap($x, $y)", "int,int float,float token,list"),
    _op("display", "r = $display", "list,dict tuple,dict", result="list"),
    _op("grow", "$growth", "token,token", gives="allocates", result="unknown"),
    _op("collect", "r = $collection", "int,token token,token", result="unknown"),
    _op("iterate", "r = 0\nfor t in $x: r = r, t", _ITERABLES, result="tuple", **_ITERATED),
    _op("iterate_sum", "r = $y\nfor t in $x: r = r + t", "range,int list,int tuple,float"),
    _op("iterate_wrapped", "r = [t for t in $wrapper]", _ITERABLES, result="list", **_ITERATED),
    _op("iterate_range", "r = [t + 1 for t in range($x, $x + 3)]", "int", result="list"),
    _op("delegate", "r = [t for t in relay($x)]", _ITERABLES, result="list", **_ITERATED),
    _op(
        "delegate_in_turn",
        "r = [t for t in flatten(($x, $y, $x))]",
        "list,list tuple,list list,range",
        result="list",
    ),
    _op(
        "resume_iterator",
        "t = iter($x)\nr = None\nfor r in t: break\nr = r, [u for u in t], [*t]",
        _ITERABLES,
        result="tuple",
    ),
    _op(
        "resume_generator",
        "t = relay($x)\nr = [u for u in t], [u for u in t]",
        _ITERABLES,
        result="pair",
    ),
    _op("delegate_twice", "r = [*relay(relay($x))]", _ITERABLES, result="list", **_ITERATED),
    _op("comprehension", "r = $comprehension", "list tuple range", result="dict", **_ITERATED),
    _op(
        "next",
        "r = None\nfor r in $x: break",
        _ITERABLES,
        "__next__()",
        "endless",
        members="def __iter__(self):\n    return self",
    ),
    _op(
        "shrink_while_iterating",
        "r = 0\nu = [*$x]\nfor t in u: r = r, t, u.pop()",
        "list range",
        result="tuple",
    ),
    _op(
        "delegate_result",
        "r = [t for t in outcome($x)]",
        _ITERABLES,
        result="list",
        **_ITERATED,
    ),
    _op(
        "delegate_send",
        "t = outcome(echo($x) if $y else [$x, 2])\nr = next(t), t.send($y), t.close()",
        "int,small token,bool",
        result="tuple",
    ),
    _op("send", "t = echo($x)\nr = next(t), t.send($y)", "int,float", result="tuple"),
    _op("throw", "t = relay(echo($x))\nr = next(t), t.throw($y)", "int,error", result="tuple"),
    _op("await", "r = finish(wait(Pause, $x))", "list tuple", result="list"),
    _op("async_for", "r = finish(gather(stream($x)))", "list tuple range", result="list"),
    _op(
        "async_for_any",
        "r = finish(gather(stream($x) if $y else Stream()))",
        "list,bool",
        result="list",
    ),
    _op(
        "syntax",
        "p, q, r = $x, $y, i\n$syntax",
        f"{_NUMBERS} list,index dict,key",
        "a",
        "closed growing",
    ),
)


def _aimed(name: str, code: str, sorts: str, member: str = "", gives: str = "") -> Entry:
    return _op(f"parade_{name}", code, sorts, member, f"parade {gives}", result="unknown")


_SAME_NUMBERS = "digit,digit float,float"
_ATTRIBUTE = "objects instances"

# For parades: the operands are those of the fast paths, each about as often as the others.
_PARADED = (
    _aimed("arithmetic", "r = $x $fast_arith $y", _SAME_NUMBERS, gives="closed"),
    _aimed("discard", "$x $division $y\nr = 0", _SAME_NUMBERS, gives="closed"),
    _aimed("negate", "r = -$x", "digit float"),
    _aimed("none", "r = 1 if $x is None else 2", "none digit"),
    _aimed("concatenate", "r = $x + $y", "ascii,ascii"),
    _aimed("extend", "r = X\nr = $x + $y", "ascii,ascii"),
    _aimed("append", "r = $x\nr += $y", "ascii,ascii", gives="closed"),
    _aimed("compare", "r = $x $comparison $y", _SAME_NUMBERS),
    _aimed("equal", "r = $x $equality $y", "ascii,ascii"),
    _aimed("truth", "r = 1 if $x else 2", "bool none digit list ascii token"),
    _aimed("contains", "r = $y in $x", "set,key dict,key"),
    _aimed(
        "subscript",
        "r = $x[$y]",
        "row,position pair,position ascii,position wide,position row,slice mapping,key",
    ),
    _aimed("store_item", "$x[$y] = r = 1", "row,position dict,key", gives="stores"),
    _aimed("unpack", "t, r = $x", "pair row"),
    _aimed("unpack_three", "t, u, r = $x", "triple"),
    _aimed(
        "iterate",
        "r = 0\nfor t in $x: r = r, t",
        "row pair ascii generating spent",
        gives="iterates",
    ),
    _aimed("delegate", "r = [t for t in relay($x)]", "row generating", gives="iterates"),
    _aimed("send", "t = relay($x)\nr = next(t), t.send($y)", "row,none"),
    _aimed("async_for", "r = finish(gather($x()))", "streams"),
    _aimed("call", "r = $x.a($y)", "holders,ascii"),
    _aimed("call_two", "r = $x.a($y, $y)", "holders,ascii"),
    _aimed("call_keyword", "r = $x.a(value=$y)", "keyword_holders,ascii"),
    _aimed("call_function", "r = $x($y)", "readers,digit"),
    _aimed("call_star", "r = $x(*[$y])", "callee,ascii"),
    _aimed("call_bare", "r = $x($no_arguments)", "nullary"),
    _aimed("append_item", "$x.append($y)\nr = $x.pop()", "row,digit", gives="stores appends"),
    _aimed("inherited_method", "r = $x.count($y)", "subclassed,digit"),
    _aimed("join", "r = $x.join($y)", "ascii,ascii"),
    _aimed("unbound_method", "r = $x.upper($y)", "string_type,ascii"),
    _aimed("super", "r = super($y, $x).$inherited", "heir,heir_class"),
    _aimed("load_attr", "r = $x.a", "int", "a", _ATTRIBUTE),
    _aimed("store_attr", "$x.a = r = $y", "int,int", "a", f"{_ATTRIBUTE} stores assigns"),
    _aimed("method", "r = $x.a()", "int", "a()", _ATTRIBUTE),
    _aimed("getitem", "r = $x[$y]", "int,digit", "__getitem__(v)", f"{_ATTRIBUTE} endless"),
    _aimed("operator", "r = $x + $y", "int,digit", "__add__(v)", f"{_ATTRIBUTE} reflects"),
)

VOCABULARIES = (
    Vocabulary(
        "operation",
        *(*_ATTRIBUTES, *_CALLS, *_BUILTINS, *_ARITHMETIC, *_TESTS, *_CONTAINERS, *_PARADED),
    ),
    words("fast_arith", "+", "-", "*"),
    # The stack holds the last reference to `t` while `u` dies.
    words(
        "overwriting",
        *("t is ((t := None) is (u := None))", "t is ((t := 0) is (u := 0))"),
        "swap(t, ((t := None), (u := None)))",
    ),
    words("division", "/", "//", "%"),
    words("no_arguments", "", "*()"),
    words("odd_name", '"if"', '"not-a-name"', '"".join("ab")'),
    words("inherited", "get", "get(1)"),
    # A function that calls itself in each way that has a fast path.
    Vocabulary("recursion", *_RECURSIONS),
    *_SIGNATURES,
    words("arith", "+", "-", "*", "/", "//", "%"),
    words("shift", "<<", ">>"),
    words("bitop", "&", "|", "^"),
    words("boolop", "and", "or"),
    words("equality", "==", "!="),
    words("order", "<", "<=", ">", ">="),
    words("comparison", "$equality", "$order"),
    words("membership", "in", "not in"),
    words("singleton", "None", "not None", "True", "False"),
    words("leaf", "$x", "$y", "$int", "$float", "i"),
    words(
        "term", "$leaf", "($x $arith $y)", "($x $arith $leaf)", "-($leaf $arith $x)", "($term * $y)"
    ),
    words("spec", "", "!r", "!s", ":>4", ":.1f"),
    words("packed", "($y,)", "[$y]"),
    words("reducer", "any", "all", "tuple", "list", "sum"),
    words("constants", "{0, 1, 2}", '(0.0, "a", 1)', '{"a", 1.5}'),
    words(
        "descriptor", "str.upper($x)", "str.join($x, $y)", "list.count($x, $y)", "dict.get($x, $y)"
    ),
    words(
        "wrapper",
        "iter($x)",
        "enumerate($x)",
        "zip($x, $x)",
        "reversed($x)",
        "$x[:len($x)]",
        "(u for u in $x)",
    ),
    words(
        "row_view",
        "row",
        "row[:width]",
        "row[1:]",
        "[*row]",
        "tuple(row)",
        "iter(row)",
        "relay(row)",
    ),
    words("display", "[*$x, *$x]", "(*$x, 1)", "{**$y, 1: $x}", "len({*$x, 1})", "[$x, $y]"),
    words(
        "collection",
        *("[$x, $y]", "($x, $y)", "{1: $x, 2: $y}", "len({$x, $y})", "slice($x, $y)"),
        *("[t for t in ($x, $y)]", "{1: t for t in ($x, $y)}", "[*($x, $y), $y]", "[$x, $y][:1]"),
    ),
    words(
        "growth",
        *("r = [$x]\nr.append($y)", "r = []\nr.append($y)", "r = {}\nr[1] = $y"),
        *("r = Token()\nr.a = $y", "r = Box($y)", "r = Box(0).get_or(other=$x, value=$y)"),
        "r = [t for t in relay(($x, $y))]",
    ),
    words("comprehension", "{t: i for t in $x}", "len({t for t in $x})", "[t for t in $x if t]"),
    words(
        "pattern",
        *("[_, r]", "[_, *r]", '{"a": r}', '{"a": _, **r}', "int(r)", "object(a=r)", "0 | 1 as r"),
    ),
    words(
        "unpacking",
        "r, u = t",
        "r = t[0] + t[1]",
        "r = t[len(t) - 1]",
        "u, r = t = tuple(t)",
        "r, u, t = (*t, i)",
        "r, u, t = swap(*t) + (i,)",
        "u, r, u = triple(t[1])",
        "u, r, u, u = quadruple(t[1])",
    ),
)
