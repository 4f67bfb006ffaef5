"""Nodes as source text."""

import re
from collections.abc import Iterable
from functools import cache

from fuzzvm.generate.tree import ASSIGN, FRESH, Node

OPERANDS = "xyz"

_PLACEHOLDER = re.compile(r"""(?<![\w.!"'%])[rxyz](?![\w"'])|\.\.\.""")
_ENCLOSED = re.compile(r"""\([^()]*\)|\[[^][]*\]|\{[^{}]*\}|"[^"]*"|'[^']*'""")
_OPENS, _CLOSES = ("(", "[", ", ", " = ", "return "), (")", "]", ",", "\n")


def text(node: Node) -> str:
    """An expression, or a statement without its body."""
    form, operands, _, name, _ = node
    if not (operands or name):
        return form
    pattern, exposed = _pattern(form, len(operands))
    parts = [*map(text, operands)]
    for at in exposed:
        if not _is_atom(operands[at].form):
            parts[at] = f"({parts[at]})"
    return pattern.format(*parts, r=name)


def lines(statement: Node) -> list[str]:
    head = text(statement).split("\n")
    if not head[-1].endswith(":"):
        return head
    return head + indented([line for each in statement.body for line in lines(each)])


def indented(block: Iterable[str]) -> list[str]:
    return ["    " + line for line in block] or ["    pass"]


@cache
def arity(form: str) -> int:
    """How many operands `form` takes besides those for `...`."""
    used = _PLACEHOLDER.findall(form)
    return max([at + 1 for at, letter in enumerate(OPERANDS) if letter in used], default=0)


@cache
def uses_once(form: str) -> bool:
    """Whether any expression can stand for `x`: it is there once, and not inside a string."""
    return _PLACEHOLDER.findall(form).count("x") == 1 and '"{' not in form


@cache
def is_expression(form: str) -> bool:
    try:
        compile(form, "<form>", "eval")
    except SyntaxError:
        return False
    return True


@cache
def _pattern(form: str, count: int) -> tuple[str, tuple[int, ...]]:
    """For `str.format`, and the operands that may need parentheses."""
    form = (ASSIGN if form == FRESH else form).replace("{", "{{").replace("}", "}}")
    exposed = set()

    def field(match: re.Match[str]) -> str:
        if match[0] == "...":
            return ", ".join(f"{{{at}}}" for at in range(arity(form), count))
        if match[0] == "r":
            return "{r}"
        before, after = form[: match.start()], form[match.end() :] + "\n"
        if not (before.endswith(_OPENS) and after.startswith(_CLOSES)):
            exposed.add(OPERANDS.index(match[0]))
        return f"{{{OPERANDS.index(match[0])}}}"

    pattern = _PLACEHOLDER.sub(field, form)
    return pattern.replace("class {r}():", "class {r}:").replace("(,)", "()"), tuple(exposed)


@cache
def _is_atom(form: str) -> bool:
    """Whether an operator or a dot next to it cannot take it apart."""
    outside, count = form, 1
    while count:
        outside, count = _ENCLOSED.subn("_", outside)
    return outside.replace(".", "").isidentifier()
