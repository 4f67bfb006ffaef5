"""The one form of a program that growing, mutating, splicing and reducing all work on."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple


class Node(NamedTuple):
    """An expression, a statement or a mark. A tuple, since campaigns make a million a minute."""

    form: str
    """Python in which `x`, `y` and `z` stand for the first operands, `...` for the others, and `r`
    for `name`. `t` and `u` are scratch variables. A node with nothing else is a name or a literal.

    A form in angle brackets is a mark, such as `<warm>`, which `layout` turns into code.
    """
    operands: "tuple[Node, ...]" = ()
    body: "tuple[Node, ...]" = ()
    name: str = ""
    """What a statement binds."""
    tag: str = ""
    """What it is an example of, as `ROLE:KIND` or `ROLE:KIND/DETAIL`. Scaffolding has none."""

    @property
    def is_mark(self) -> bool:
        return self.form[0] == "<"


Block = tuple[Node, ...]


class Tree(NamedTuple):
    setup: Block = ()
    """Classes, functions and the round's inputs, which are all globals."""
    round: Block = ()
    """The body of the hot loop. It adds its answers to `log`."""
    schedule: Block = ()
    """The runs of the loop, and the changes between and during them."""
    rewrites: Block = ()
    """Marks for the whole program or for one variable. Each can be dropped by itself."""


ASSIGN = "r = x"
FRESH = "<fresh>"
"""Like `ASSIGN`, for an input that is made anew for each round, which may thus use it up."""
LOG = "log += ...,"
BRANCH = "if x:"
"""Without a body of its own: the rest of the round runs under it."""
CATCH = "<catch>"
"""Around a statement that is meant to fail. The error becomes its result."""
GROUP = "<group>"
"""Around statements that are the same in any round, and so need not run while a program grows."""


def node(form: str, *operands: Node, name: str = "", tag: str = "") -> Node:
    return Node(form, operands, (), name, tag)


def assign(name: str, value: Node, tag: str = "") -> Node:
    return Node(ASSIGN, (value,), (), name, tag)


def literal(value: object) -> Node:
    return Node(repr(value))


@lru_cache(maxsize=1 << 14)
def is_variable(text: str) -> bool:
    """The generator's own names are a letter and a number, and no others are."""
    return text[1:].isdigit() and text[0].isalpha()


def walk(nodes: Iterable[Node]) -> list[Node]:
    """These nodes and all below them, outermost first."""
    found = [*nodes]
    for each in found:
        found += each[1]
        found += each[2]
    return found


def statements(block: Block) -> Iterator[Node]:
    """In order, without the marks around them."""
    for each in block:
        if each.is_mark and each.body:
            yield from statements(each.body)
        else:
            yield each


def reads(nodes: Iterable[Node]) -> list[str]:
    """The variables that these nodes use, each once."""
    return [*filter(is_variable, {each.form: None for each in walk(nodes)})]


@lru_cache(maxsize=8)
def strands(round: Block) -> dict[str, Block]:
    """For each variable, the statements that share one with those that use it, at any remove."""
    groups: list[tuple[set[str], list[int]]] = []
    for at, statement in enumerate(round):
        names, places = {statement.name, *reads([statement])} - {""}, [at]
        names.update(each.name for each in statements(statement.body) if each.name)
        for group in [each for each in groups if not names.isdisjoint(each[0])]:
            groups.remove(group)
            names, places = names | group[0], places + group[1]
        groups.append((names, places))
    blocks = [(names, tuple(round[at] for at in sorted(places))) for names, places in groups]
    return {name: block for names, block in blocks for name in names}


@lru_cache(maxsize=8)
def applications(round: Block) -> list[Node]:
    """The operations and the questions."""
    return [each for each in walk(round) if each.tag and each.operands]


def tags(tree: Tree) -> frozenset[str]:
    """A tag with a detail is there without it too, since a bug may not depend on the detail."""
    found = {each.tag for each in walk(sum(tree, ()))} - {""}
    return frozenset(found | {tag.partition("/")[0] for tag in found})


def transform(block: Block, change: Callable[[Node], Node]) -> Block:
    """Apply `change` to every node, innermost first."""
    return tuple(
        change(Node(form, transform(operands, change), transform(body, change), name, tag))
        for form, operands, body, name, tag in block
    )


def subject_of(statement: Node) -> str:
    """In the setup, one that binds no name completes the object that it mentions first."""
    return statement.name or next(iter(reads([statement])), "")


def pruned(tree: Tree) -> Tree:
    """Without the setup and the rewrites that concern nothing which runs."""
    used = {*reads(tree.round + tree.schedule)}
    setup = []
    for statement in reversed(tree.setup):
        if subject_of(statement) in used:
            used.update(reads([statement]))
            setup.append(statement)
    used.update(each.name for each in statements(tree.round))
    rewrites = tuple(each for each in tree.rewrites if not each.name or each.name in used)
    return Tree(tuple(reversed(setup)), tree.round, tree.schedule, rewrites)
