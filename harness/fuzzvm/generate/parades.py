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

    held = [f"holding({wrapper}, %.a)" for wrapper in ("classmethod", "same")]
    dressed = ('{"z": 0, "$name": W}', '{"z": 0}', "None")
    return Vocabulary(
        f"{o}_edges",
        row("type", "", "type(%)"),
        row("ints", "@value @int !growing", "0", "2**30 - 1", "1 - 2**30", "2**30"),
        row("strings", "@value @str !iterates", '""', r'"\u20ac" * 3', "str"),
        row("lengths", "@value @sequence !@str !iterates", "%[:0]", "type(%)"),
        row("iterables", "@value iterates", "[1]", "relay((1,))"),
        row("bindings", "@holders", *held, "$holders", "$holders"),
        row("callables", "@callable", "$callable", "$callable", "len"),
        row("streams", "@streams", "Stream"),
        row("siblings", "@instance", "B($args)", *[f"dressed(A($args), {d})" for d in dressed]),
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
