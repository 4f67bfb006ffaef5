"""The hot function around a round, as parts that rewrites can replace."""

from collections.abc import Callable

from fuzzvm.generate.printing import indented, text
from fuzzvm.generate.tree import Node, Tree, transform

Lines = list[str]


class Frame:
    def __init__(self, tree: Tree, row: list[str]) -> None:
        self.tree, self.row = tree, row
        self.prelude: Lines = []
        """At the top of the module."""
        self.definitions: Lines = []
        """Between the setup and the hot function."""
        self.cleanup: Lines = []
        self.arguments: list[str] = []
        """The inputs that the hot function takes besides its rows."""
        self.captured: list[str] | None = None
        """The inputs in its closure, if a function `make` makes it."""
        self.globals: list[str] = []
        """The inputs that it reads as globals, and the results that it keeps there."""
        self.entry: Lines = []
        """Before the loop."""
        self.top: Lines = []
        """At the start of each round."""
        self.caught = "e.__class__"
        """What is logged of an error."""
        self.returned = "log"
        self.has_handler_in_loop = True
        self.has_head_start = False
        self.loop: Callable[[str, Lines], Lines] = _for_each_row
        self.driver = ""
        """If the loop is in a generator `rounds`, the lines that use that up."""
        self.is_async = False
        self.around = ""
        """A line that opens a block for the round."""
        self.edit: Callable[[Lines], Lines] = list
        self._names = 0

    def new_name(self, stem: str) -> str:
        self._names += 1
        return f"{stem}_{self._names}"

    def call(self, rows: str, elsewhere: Node | None = None) -> str:
        """`elsewhere` is an expression for another function, made from `hot`."""
        callee = text(elsewhere) if elsewhere else "hot"
        if elsewhere and self.captured is not None:
            [maker] = transform((elsewhere,), lambda e: Node("make") if e.form == "hot" else e)
            callee = f"{text(maker)}({', '.join(self.captured)})"
        return f"{callee}({', '.join([rows, *self.arguments])})"

    def function(self, round: Lines) -> Lines:
        def handled(body: Lines) -> Lines:
            return ["try:", *indented(body), "except Exception as e:", f"    log += {self.caught},"]

        round = [self.around, *indented(self.edit(round))] if self.around else self.edit(round)
        body = [*self.top, *(handled if self.has_handler_in_loop else list)(round)]
        if self.has_head_start:  # the last line gives both branches one back edge
            body = ["if lead:", "    lead.pop()", "else:", *indented(body), "log += ()"]
        loop = self.loop(", ".join(self.row) or "_", body + ["yield"] * bool(self.driver))
        loop = [*self.entry, *(loop if self.has_handler_in_loop else handled(loop))]
        parameters = ", ".join(["rows", *self.arguments])
        if self.driver:
            header = f"{'async ' * self.is_async}def rounds({parameters}, log):"
            driver = self.driver.format(f"rounds({parameters}, log)")
            code, loop = [header, *indented(loop)], [driver]
        else:
            code = []
        code += f"def hot({parameters}):", *indented(["log = []", *loop, f"return {self.returned}"])
        if self.captured is None:
            return code
        cells = ", ".join(self.captured)
        return [f"def make({cells}):", *indented([*code, "return hot"]), f"hot = make({cells})"]


def _for_each_row(targets: str, body: Lines) -> Lines:
    return [f"for {targets} in rows:", *indented(body)]
