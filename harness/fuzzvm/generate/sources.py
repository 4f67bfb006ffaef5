"""Where an operand comes from, and where the hot function lives.

A source's code loads the operand. `x_place` can be assigned to in order to replace it, and
`x_unbind` takes it away. A place is `local` to the hot function or `shared` with everyone.
"""

from fuzzvm.generate.vocabulary import Entry, Vocabulary, entry

_BUILD = "def build(cx, cy):\n    $captures\n    $functions\n    return hot\nhot = build($cells)"
_PRIVATE = "__builtins__ = dict(vars(builtins))\n"

HOST = Vocabulary(
    "host",
    entry("module", "$functions"),
    entry("factory", _BUILD, gives="factory"),
    entry("private_builtins", _PRIVATE + "$functions", gives="private"),
    entry("private_factory", _PRIVATE + _BUILD, gives="factory private"),
)


def _sources(o: str) -> Vocabulary:
    def source(name: str, code: str, needs: str = "", gives: str = "", **sets: str) -> Entry:
        """Written for `x`, with `@` for its letter and `%` for the capital."""

        def spell(text: str) -> str:
            return text.replace("@", o).replace("%", o.upper())

        if "shared" in gives or "local" in gives:
            sets.setdefault("place", code)
        sets = {
            spell(key.replace("OPERAND", "%")) if key.startswith("def_") else _key(o, key): spell(
                text
            )
            for key, text in sets.items()
        }
        if name != "argument" and "parade" not in needs:  # A parade passes its operands in.
            needs += " !parade"
        traits = " ".join(f"{o}.{trait}" for trait in gives.split())
        return entry(name, spell(code), spell(needs), traits, **sets)

    installed = {
        "setup": 'hot.__builtins__["B%"] = %',
        "cleanup": 'hot.__builtins__.pop("B%", None)',
        "place": 'hot.__builtins__["B%"]',
    }
    return Vocabulary(
        f"{o}_source",
        source("argument", "@", "!class_body", "local named", params=", @"),
        source(
            "maybe_unbound",
            "@",
            "!class_body",
            "local named unbindable",
            params=", @",
            entry="if @ is ...: del @",
        ),
        source(
            "frame_local",
            "@",
            "3.13 !class_body",
            "shared named in_frame",
            params=", @",
            entry="FRAME[:] = [sys._getframe()]",
            place='FRAME[0].f_locals["@"]',
            cleanup="FRAME.clear()",
        ),
        source("constant", "@", "@.value !allocates", "named fresh", bind="@ = $@_literal"),
        source("new", "@", "@.instance", "named fresh", bind="@ = A($args)"),
        source("computed", "@", "@.value @.number !class_body", "local named", **_COMPUTED),
        # The first round is as usual, so that the other operand arrives inside the trace.
        source("every_other", "(%, p@)[i & 1]", "parade", "local", params=", p@", place="p@"),
        source("global", "G%", "", "shared global deletable", def_GOPERAND="G% = %"),
        source("builtin", "B%", "private", "shared builtin deletable", **installed),
        source("real_builtin", "B%", "!private", "shared builtin deletable", **installed),
        source(
            "closure",
            "c@",
            "factory",
            "shared closure deletable",
            capture='CELLS["@"] = (lambda: c@).__closure__[0]',
            place='CELLS["@"].cell_contents',
        ),
        source(
            "default",
            "get_@()",
            gives="shared",
            def_get_x="def get_x(value=None):\n    return value",
            def_get_y="def get_y(*, value=None):\n    return value",
            **_DEFAULTS[o],
        ),
        source(
            "class_attribute",
            "Box%.v",
            "!function",
            "shared deletable on_type",
            def_BoxOPERAND=_BOX,
        ),
        source(
            "inherited_attribute",
            "BOX%.v",
            "!function",
            "shared deletable on_type",
            def_BoxOPERAND=_BOX,
            def_BOXOPERAND="BOX% = Box%()",
            place="Box%.v",
        ),
        source(
            "instance_attribute",
            "BOX%.v",
            gives="shared deletable",
            def_BOXOPERAND="BOX% = Token()\nBOX%.v = %",
        ),
        source(
            "module_attribute",
            "MOD%.v",
            "",
            "shared deletable in_module",
            def_MODOPERAND="MOD% = module(v=%)",
        ),
        source("dict_item", 'MAP%["v"]', "", "shared deletable", def_MAPOPERAND='MAP% = {"v": %}'),
        source("list_item", "ROW%[0]", "", "shared", def_ROWOPERAND="ROW% = [%]"),
        source("alternating", "BOTH%[i & 1]", def_BOTHOPERAND="BOTH% = %, %2"),
        source("mostly", "BOTH%[i & 3 == 3]", def_BOTHOPERAND="BOTH% = %, %2"),
    )


def _key(o: str, key: str) -> str:
    return key if key in ("params", "entry", "setup", "cleanup") else f"{o}_{key}"


_BOX = "class Box%:\n    v = %"
_COMPUTED = {"params": ", p@", "bind": "@ = p@ * 1", "place": "p@"}
_DEFAULTS = {
    "x": {"setup": "get_x.__defaults__ = (X,)", "place": "get_x.__defaults__", "wrap": ","},
    "y": {"setup": 'get_y.__kwdefaults__["value"] = Y', "place": 'get_y.__kwdefaults__["value"]'},
}


def _bindings(o: str) -> Vocabulary:
    """The optimizer remembers what it proved of a local, and nothing of a value loaded anew."""
    return Vocabulary(
        f"{o}_binding",
        entry("direct", f"${o}_load"),
        entry("local", o, f"!{o}.named", **{f"{o}_bind": f"{o} = ${o}_load"}),
    )


VOCABULARIES = (HOST, _sources("x"), _sources("y"), _bindings("x"), _bindings("y"))
