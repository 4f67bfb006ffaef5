"""Makes a tree smaller while it stays interesting. Passes only propose; `reduce` decides."""

from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

from fuzzvm.generate.layout import MIXED, OFTEN, PROBE, WARM
from fuzzvm.generate.printing import arity
from fuzzvm.generate.tree import (
    ASSIGN,
    CATCH,
    GROUP,
    LOG,
    Block,
    Node,
    Tree,
    is_variable,
    pruned,
    reads,
    strands,
    walk,
)

Edit = Callable[[Node], Iterable[Block]]
"""What may stand in place of a statement."""

_WITH_ROWS = WARM, MIXED, PROBE
_PLAINEST = Node("0")
_PLAIN_TRIGGERS = Node("tick()", tag="trigger:call"), Node("Fuse()", tag="trigger:finalizer")


def delete(statement: Node) -> Iterator[Block]:
    yield ()


def unwrap(statement: Node) -> Iterator[Block]:
    """Take off a rewrite, a handler or a condition, and keep what is inside."""
    is_definition = statement.form.startswith(("def ", "class "))
    if statement.body and not (is_definition or statement.form in _WITH_ROWS):
        yield statement.body
    elif statement.form in (OFTEN, MIXED):
        yield (Node(WARM, (), statement.body),)
    elif statement.form == WARM:  # only the first run has to be long
        yield (Node(PROBE, (), statement.body),)


def simplify(statement: Node) -> Iterator[Block]:
    yield from ((each,) for each in _plainer_triggers(statement))
    is_step = statement.name[:1] == "v" and statement.form != ASSIGN and not statement.body
    if is_step and statement.operands:
        yield (Node(ASSIGN, statement.operands[:1], (), statement.name),)
    for simpler in _with_simpler_operands(statement):
        yield (simpler._replace(tag="") if _is_plain_input(simpler) else simpler,)


def _plainer_triggers(trigger: Node) -> Iterator[Node]:
    """So that programs which need only some way to a change come to have the same."""
    if trigger.tag.startswith("trigger:") and trigger.tag != "trigger:hook":
        yield from takewhile(trigger.__ne__, _PLAIN_TRIGGERS)


def _is_plain_input(statement: Node) -> bool:
    return statement.operands == (_PLAINEST,) and statement.tag.startswith(("value:", "object:"))


def _with_simpler_operands(whole: Node) -> Iterator[Node]:
    operands = whole.operands
    fixed = arity(whole.form) if "..." in whole.form else len(operands)
    for at in reversed(range(len(operands))):
        before, after = operands[:at], operands[at + 1 :]
        if at >= fixed and (len(operands) > 1 or whole.form != LOG):
            yield whole._replace(operands=before + after)
        for simpler in _simpler(operands[at], may_be_plain=whole.form != LOG):
            yield whole._replace(operands=(*before, simpler, *after))


def _simpler(expression: Node, *, may_be_plain: bool) -> Iterator[Node]:
    if may_be_plain and expression != _PLAINEST and (expression.tag or reads([expression])):
        yield _PLAINEST
    yield from _plainer_triggers(expression)
    yield from (each for each in expression.operands if each.operands or is_variable(each.form))
    yield from _with_simpler_operands(expression)


# The cheapest gains come first. Each is an edit, the part of the tree, and whether to go inside.
PASSES: tuple[tuple[Edit, str, bool], ...] = (
    (delete, "schedule", False),
    (unwrap, "round", True),
    (delete, "round", True),
    (delete, "rewrites", False),
    (delete, "schedule", True),
    (unwrap, "schedule", False),
    (simplify, "round", True),
    (delete, "setup", True),
    (simplify, "schedule", True),
    (simplify, "setup", True),
    (unwrap, "setup", True),
)


def reduce(tree: Tree, is_interesting: Callable[[Tree], bool]) -> Tree:
    """Until no pass finds anything. `is_interesting` is asked about each tree once at most."""
    tried = {tree}
    for excerpts, part in _SHORTCUTS:
        shorter = (
            repaired(tree._replace(**{part: each})) for each in excerpts(getattr(tree, part))
        )
        for candidate in shorter:
            if candidate.round and candidate.schedule and candidate not in tried:
                tried.add(candidate)
                if is_interesting(candidate):
                    tree = candidate
                    break
    while True:
        before = tree
        for edit, part, inside in PASSES:
            skipped = 0
            while True:
                places = [*_places(getattr(tree, part), inside)][::-1]
                if skipped >= len(places):
                    break
                for candidate in _candidates(tree, part, places[skipped], edit):
                    if candidate not in tried:
                        tried.add(candidate)
                        if is_interesting(candidate):
                            tree = candidate
                            break
                else:
                    skipped += 1
        if tree == before:
            return tree


def _excerpts(block: Block) -> Iterator[Block]:
    """Most of a program is beside the point, and a try that still hangs or crashes is costly."""
    yield ()
    for length in 1, 2, 3:
        if 2 * length <= len(block):
            yield from (block[at : at + length] for at in range(len(block) - length + 1))


def _strands(round: Block) -> list[Block]:
    return [*dict.fromkeys(strands(round).values())]


_SHORTCUTS: tuple[tuple[Callable[[Block], Iterable[Block]], str], ...] = (
    (_excerpts, "schedule"),
    (_excerpts, "rewrites"),
    (_strands, "round"),
    (_excerpts, "round"),
)


def _places(block: Block, inside: bool) -> Iterator[tuple[int, ...]]:
    """A statement comes after those inside it, since they are tried from the end."""
    for at, statement in enumerate(block):
        if inside:
            yield from ((at, *place) for place in _places(statement.body, inside))
        yield (at,)


def _candidates(tree: Tree, part: str, place: tuple[int, ...], edit: Edit) -> Iterator[Tree]:
    def edited(block: Block, place: tuple[int, ...]) -> Iterator[Block]:
        at, statement = place[0], block[place[0]]
        inner = ((statement._replace(body=b),) for b in edited(statement.body, place[1:]))
        for replacement in inner if place[1:] else edit(statement):
            yield block[:at] + replacement + block[at + 1 :]

    for block in edited(getattr(tree, part), place):
        candidate = repaired(tree._replace(**{part: block}))
        if candidate.round and candidate.schedule:
            yield candidate


def without(tree: Tree, tag: str) -> Tree:
    """With no statement, question or rewrite of this tag, nor any that depends on one."""

    def has_it(each: Node) -> bool:
        return tag in (each.tag, each.tag.partition("/")[0])

    def cleared(block: Block) -> Iterator[Node]:
        for statement in block:
            statement = _filtered(statement, lambda each: not any(map(has_it, walk([each]))))
            if has_it(statement) and statement.is_mark:
                yield from (each for body in unwrap(statement) for each in cleared(body))
            elif not has_it(statement) and not any(map(has_it, walk(statement.operands))):
                yield statement._replace(body=tuple(cleared(statement.body)))

    return repaired(Tree(*(tuple(cleared(block)) for block in tree)))


def _filtered(statement: Node, keep: Callable[[Node], bool]) -> Node:
    """A class or a log statement, with only these of its operands."""
    if statement.form in (LOG, "class r(...):"):
        return statement._replace(operands=tuple(filter(keep, statement.operands)))
    return statement


def repaired(tree: Tree) -> Tree:
    """Without what reads a variable that is gone, and without what nothing reads."""
    while True:
        nodes = walk(sum(tree, ()))
        bound = {each.name for each in walk(tree.setup + tree.round)}
        gone = {each.form for each in nodes if is_variable(each.form)} - bound
        is_empty = any(_is_empty(each) for each in nodes)
        if not (gone or is_empty):
            return pruned(_without_idle_rows(tree))
        tree = Tree(*(_keeping(block, gone) for block in tree))


def _without_idle_rows(tree: Tree) -> Tree:
    used = reads(tree.round)
    schedule = (
        run._replace(body=tuple(row for row in run.body if row.name in used))
        if run.form in _WITH_ROWS
        else run
        for run in tree.schedule
    )
    return tree._replace(schedule=tuple(schedule))


def _is_empty(each: Node) -> bool:
    if each.form == LOG:
        return not each.operands
    is_wrapper = each.form in (CATCH, GROUP) or each.tag.startswith(("region:", "time:"))
    return is_wrapper and not each.body


def _keeping(block: Block, gone: set[str]) -> Block:
    kept = []
    for statement in block:
        statement = _filtered(statement, lambda each: gone.isdisjoint(reads([each])))
        if gone.isdisjoint(reads(statement.operands)) and not _is_empty(statement):
            kept.append(statement._replace(body=_keeping(statement.body, gone)))
    return tuple(kept)
