"""Parades: after one warm-up, the site meets a row of other operands, two rounds each.

It takes dozens of misses to undo a specialization, so every operand in the row meets the same
guards. A single change tries one guard of a site; a parade tries most of them.
"""

from fuzzvm.generate.vocabulary import Entry, Vocabulary, entry

VARIETY = Vocabulary(
    "variety",
    entry("one_change", needs="!parade"),
    entry("parade", needs="!recursive !parade", gives="parade"),
    entry("aimed_parade", needs="parade"),
)


def _edges(o: str) -> Vocabulary:
    """Operands just past each limit that a fast path may set for the likes of operand `o`."""

    def row(name: str, needs: str, *operands: str) -> Entry:
        cells = [operand.replace("%", o.upper()) for operand in operands]
        return entry(name, ", ".join(cells), needs.replace("@", f"{o}."))

    callees = "$callable", "len", "str.strip", "Token", "ignore", "types.MethodType(swap, 0)"
    bindings = [f"holding({wrapper}, %.a)" for wrapper in ("classmethod", "same")]
    bindings += [f"holding(staticmethod, {callee})" for callee in callees]
    odd = 'type("Sub", (tuple,), {"__getitem__": lambda *a: 42})((1,))'
    spaces = '{"READ": 1}, None, (0,)', f"globals(), None, {odd}"
    clones = [f"types.FunctionType(%.__code__, {space})" for space in spaces]
    # An instance's dict may be replaced, made but kept, or deleted.
    dicts = '{"z": 0, "$name": W}', "{}", "None"
    own = ["A($args)", "owning(B($args))", *[f"dressed(owning(A($args)), {d})" for d in dicts]]
    return Vocabulary(
        f"{o}_edges",
        row("type", "", "type(%)"),
        row("ints", "@value @int !growing", "0", "2**30 - 1", "1 - 2**30", "2**30", "-(2**30)"),
        row("strings", "@value @str !iterates", '""', r'"\u20ac" * 3', "str"),
        row("string", "@string_type", '"abc"'),
        row("lengths", "@value @sequence !@str !iterates !appends", "%[:0]", "type(%)"),
        row("appenders", "@list appends", 'type("Sub", (list,), {"append": note})(%)', "list"),
        row("iterables", "@value iterates", "[1]", "relay((1,))"),
        row("hidden", "@subclassed", 'dressed(Row([1]), {"copy": int, "count": abs})'),
        row("bindings", "@holders", *bindings),
        row("keyword_bindings", "@keyword_holders", *bindings),
        row("callees", "@callee", *callees),
        row("clones", "@readers", *clones),
        row("frame_readers", "@nullary", "dir"),
        row("streams", "@streams", "Stream"),
        row("owners", "@instance own", *own),
        row("siblings", "@instance !own", "B($args)", *[f"dressed(A($args), {d})" for d in dicts]),
        row("classes", "@class", "B"),
        row("functions", "@function", "other_impl", "len"),
        row("methods", "@method", "types.MethodType(other_impl, 0)", "other_impl"),
        tagged=False,
    )


def _row(o: str) -> str:
    return f"Spy(), ${o}_edges, ${o}_twin"


VOCABULARIES = (
    VARIETY,
    _edges("x"),
    _edges("y"),
    Vocabulary(
        "parade",
        entry("one_operand", f"[(x,) for x in ({_row('x')})]", "!y.value"),
        entry(
            "two_operands",
            f"[(x, Y) for x in ({_row('x')})] + [(X, y) for y in ({_row('y')})]",
            "y.value",
        ),
        tagged=False,
    ),
)
