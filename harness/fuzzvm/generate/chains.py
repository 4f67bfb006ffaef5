"""Chains: code around the operation, so that what one guard proves feeds the next instruction.

Nothing here may take a string apart beyond its first character, since it may hold an address.
"""

from fuzzvm.generate.vocabulary import Vocabulary, entry

# Its answer tells which class it was found on.
_METHOD = "def m(self):\n    return __class__"


def _guard(name: str, test: str, needs: str = "", gives: str = "") -> tuple[str, str, str, str]:
    return name, f'if {test}:\n    $operate\nelse:\n    r = "otherwise"', needs, gives


# A branch before the operation, from which the optimizer learns about an operand.
GUARD = Vocabulary(
    "guard",
    entry("none", "$operate"),
    entry(*_guard("equal", "$x == $x_literal", "x.value x.comparable", "x.narrowed")),
    entry(*_guard("equal_y", "$y == $y_literal", "y.value y.comparable", "y.narrowed")),
    entry(*_guard("not_unequal", "not $x_literal != $x", "x.value x.comparable", "x.narrowed")),
    entry(*_guard("among", "$x in ($x_literal,)", "x.value x.comparable", "x.narrowed")),
    entry(*_guard("falsy", "not $x", "x.value x.comparable", "x.narrowed")),
    entry(*_guard("bounded", "$x <= $x_literal", "x.value x.number")),
    entry(*_guard("identical", "$x is X", "!x.value !x.fresh")),
    entry(*_guard("not_none", "$x is not None")),
    entry(*_guard("exact_type", "type($x) is $x_base", "x.value x.base")),
    entry(*_guard("instance", "isinstance($x, $x_base)", "x.value x.base")),
    entry(*_guard("instance_of_class", "isinstance($x, A)", "x.instance")),
    entry("truth", "if $x:\n    $operate\nelse:\n    $operate"),
    entry("arithmetic", "t = $x + $x\n$operate", "x.value x.number"),
    entry("length", "t = len($x)\n$operate", "x.value x.sequence"),
    entry("attribute", "t = $x.c\n$operate", "class"),
    entry("attribute_branch", "t = 1 if $x.c is None or i & 1 else 2\n$operate", "x.instance"),
    entry("rare", 'if i & 3 == 1:\n    r = "rare"\nelse:\n    $operate'),
    entry("alternate", "if i & 1:\n    $operate\nelse:\n    $operate"),
)

# What becomes of the answer: each use relies on something the optimizer may believe about it.
# A wrong belief often shows only through a test, since the value itself is still computed.
USE = Vocabulary(
    "use",
    entry("none"),
    entry("type", "r = r, type(r)"),
    entry("instance", "r = r, isinstance(r, $type)"),
    entry("truth", "r = r, 1 if r else 2"),
    entry("not", "r = r, not r"),
    entry("singleton", "r = r, r is $singleton"),
    entry("through_tuple", "t = r, i\nr, u = t\nr = r, t[0]"),
    entry("through_call", "r = same(r)"),
    entry("text", "r = r, str(r)"),
    entry("operand_type", "r = r, type($x)"),
    entry("operand_class", "r = r, isinstance($x, A)", "x.instance"),
    entry("operand_other_class", "r = r, isinstance($x, $type)"),
    entry("operand_attribute", "r = r, $x.c", "class"),
    entry("operand_method", "r = r, $x.m()", "x.instance", members=_METHOD),
    entry("operand_truth", "r = r, 1 if $x else 2"),
    entry("operand_arithmetic", "r = r, $x $arith $index", "x.value x.number"),
    entry("operand_folded", "r = r, -$x $comparison $index, $x ** $index == 1", "x.value x.number"),
    entry("operand_text", 't = "%r"\nr = r, t % $x == t % $x_literal', "x.value x.comparable"),
    # An operand that has passed for a constant must still be itself.
    *(
        entry(f"narrowed_{o}_{name}", code.replace("@", f"${o}"), f"{o}.narrowed")
        for o in "xy"
        for name, code in (
            ("text", 't = "%r"\nr = r, 1 if t % @ == t % @_literal else 2'),
            ("value", "r = r, @, @ * 1, type(@), @ is True"),
        )
    ),
    entry("sign", 't = "%r"\nr = r, t % r < "0"', "r.number"),
    entry("field", 'r = r, getattr(r, "b", None)', "constructor"),
    entry("class_field", "r = r, r.c", "constructor"),
    entry("int_arithmetic", "r = r, r $arith $index", "r.number"),
    entry("float_arithmetic", "r = r, r $arith $float", "r.number"),
    entry("temporaries", "r = r, (r + r) * 2 - r, -r", "r.number"),
    entry("overflow", "r = r, r + 1073741823 + 1073741823 + 1", "r.number"),
    entry("float_temporaries", "r = r, 1.5 - r * 2.0, -(r + 0.5) / 2.0", "r.float"),
    entry("compare", "r = r, r $comparison $index", "r.number"),
    entry("narrow", "r = r, r + 1 if r == $index else None", "r.number"),
    entry("as_index", "r = r, (4, 5, 6)[r]", "r.number"),
    entry("as_power", "r = r, r ** $index", "r.number"),
    entry("bits", "r = r, r $bitop 3, r >> 1", "r.int"),
    entry("method", "r = r, r.conjugate()", "r.number"),
    entry("length", "r = r, len(r)", "r.sequence"),
    entry("first", "r = r, r[0]", "r.sequence"),
    entry("double", "r = r, r + r", "r.sequence"),
    entry("suffix", 't = r\nr += "z"\nr = r, t', "r.str"),
    entry("compare_text", 'r = r, r == "a"', "r.str"),
    entry("as_tuple", "r = r, tuple(r)", "r.tuple"),
    entry("unpack", "t, u = r\nr = u, t", "r.tuple"),
    entry("loop", "t = None\nfor t in r: pass\nr = r, t", "r.list"),
)

# What is asked a second time within one round, after the change has had its chance.
ECHO = Vocabulary(
    "echo",
    entry("again", "$operate"),
    entry("type", "r = type($x)"),
    entry("instance", "r = isinstance($x, A)", "x.instance"),
    entry("attribute", "r = $x.c", "class"),
    entry("method", "r = $x.m()", "x.instance", members=_METHOD),
    entry("truth", "r = 1 if $x else 2"),
    entry("length", "r = len($x)", "x.value x.container"),
)

VOCABULARIES = (GUARD, USE, ECHO)
