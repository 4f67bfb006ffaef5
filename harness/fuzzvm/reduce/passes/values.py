"""Passes that make loops, values and names plain."""

import ast
import builtins
import re
import string
from collections.abc import Callable, Iterator, Mapping, Sequence

from fuzzvm.inputs.syntax import FUNCTIONS, Edit, bound_name, changed, uses, walk
from fuzzvm.reduce.passes.reducer import halvings

Recorder = Callable[[Sequence[ast.expr]], Mapping[ast.expr, Sequence[str]]]
"""Gives the values that these expressions had at run time, as source."""

_COMPUTED = ast.Call, ast.Subscript, ast.Attribute, ast.BinOp, ast.Compare, ast.JoinedStr
_COMPREHENSIONS = ast.ListComp, ast.DictComp
# Each leaves a margin over a threshold: of the specializer, and of the JITs.
_ROUND_COUNTS = 10, 100, 1_000, 10_000, 20_000, 100_000, 1_000_000
_FAMILIES = "ArithmeticError", "LookupError", "NameError", "OSError", "ValueError"
_LONG = 8  # characters of a literal
_MANY_LINES = 100  # of a string
_CLASS_NAMES = string.ascii_uppercase
_FUNCTION_NAMES = "fghkmpq"
_VARIABLE_NAMES = "xyzabcdnrstuvw"
_PLAIN_ALREADY = "self", "cls", "i", "e", "args", "kwargs", "error", "result"


def simplify_loops(tree: ast.Module) -> Iterator[Edit]:
    """Try each loop as a `for` over a range."""
    # A generated program may be running at lowered thresholds, where any count would seem to do.
    warmup: list[ast.expr] = [changed(each) for each in uses(tree, "WARMUP")[:1]]
    for node in walk(tree):
        for count in warmup or [ast.Constant(100), ast.Constant(20_000)]:
            rounds = ast.Call(ast.Name("range", ast.Load()), [count], [])
            if isinstance(node, ast.While):
                steps = [each for each in node.body if _counter(each, node.test)]
                name = _counter(steps[0], node.test) if steps else "_"
                body = [each for each in node.body if each not in steps]
                loop = ast.For(ast.Name(name, ast.Store()), rounds, body, [])
                if isinstance(node.test, ast.Compare):
                    yield {node: changed(loop, iter=changed(rounds, args=node.test.comparators))}
                yield {node: loop}
            elif isinstance(node, ast.For | ast.comprehension) and not _is_range(node.iter):
                yield {node.iter: rounds}


def _is_range(node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Name("range"), [_]):
            return True
    return False


def _counter(statement: ast.stmt, test: ast.expr) -> str:
    """Return the variable of a loop's test that this statement steps, if any."""
    match statement:
        case ast.AugAssign(ast.Name(name)) if uses(test, name):
            return name
    return ""


def simplify_values(tree: ast.Module) -> Iterator[Edit]:
    """Try 0 in the place of each expression."""
    nodes = walk(tree)
    kept = {node.func for node in nodes if isinstance(node, ast.Call)}
    kept |= {node.value for node in nodes if isinstance(node, ast.Expr)}
    kept |= {node.type for node in nodes if isinstance(node, ast.ExceptHandler) and node.type}
    loops = [node for node in nodes if isinstance(node, ast.For | ast.comprehension)]
    kept |= {argument for loop in loops for argument in vars(loop.iter).get("args", ())}
    for node in nodes:
        stored = isinstance(vars(node).get("ctx"), ast.Store | ast.Del)
        plain = isinstance(node, ast.Constant) and len(repr(node.value)) < _LONG
        if isinstance(node, ast.expr) and node not in kept and not (stored or plain):
            yield {node: ast.Constant(0)}
        elif isinstance(node, ast.Raise | ast.Return):
            yield {node: ast.Return(ast.Constant(0))}


def substitute_values(record: Recorder, tree: ast.Module) -> Iterator[Edit]:
    """An expression becomes the literal, or the name, of a value that it had at run time."""
    nodes = walk(tree)
    kept: set[ast.AST] = {node.value for node in nodes if isinstance(node, ast.Expr)}
    kept |= {spec for node in nodes if (spec := vars(node).get("format_spec"))}
    computed: list[ast.expr] = [
        node
        for node in nodes
        if isinstance(node, _COMPUTED + _COMPREHENSIONS) and node not in kept
        if isinstance(vars(node).get("ctx", ast.Load()), ast.Load)
    ]
    # A count may come from WARMUP, which will be another number at stock thresholds.
    counts_vary = bool(uses(tree, "WARMUP"))
    for node, texts in sorted(record(computed).items(), key=lambda it: computed.index(it[0])):
        for text in texts:
            if not (counts_vary and re.search(r"\b\d\d", text)):
                yield {node: ast.parse(text, mode="eval").body}


def widen_handlers(tree: ast.Module) -> Iterator[Edit]:
    """Catch an exception by its family, so that a simpler way to raise one will do."""
    types = [node.type for node in walk(tree) if isinstance(node, ast.ExceptHandler)]
    for name in sorted({each.id for each in types if isinstance(each, ast.Name)}):
        caught = vars(builtins).get(name)
        family = caught.__mro__[1].__name__ if isinstance(caught, type) else ""
        if family in _FAMILIES:
            yield dict.fromkeys(uses(tree, name), ast.Name(family, ast.Load()))


def drop_string_lines(tree: ast.Module) -> Iterator[Edit]:
    """Drop chunks of lines from each string that has several, since it is often code."""
    for node, lines in _texts(tree):
        for size in halvings(len(lines)) if len(lines) > 1 else ():
            for at in reversed(range(0, len(lines), size)):
                yield {node: ast.Constant("".join(lines[:at] + lines[at + size :]))}


def shorten_long_strings(tree: ast.Module) -> Iterator[Edit]:
    """Cut long strings to their first paragraphs. They are input, and slow every candidate."""
    for node, lines in _texts(tree):
        ends = [at for at, line in enumerate(lines) if at and line.isspace()]
        for count in sorted(halvings(len(ends))) if len(lines) > _MANY_LINES and ends else ():
            yield {node: ast.Constant("".join(lines[: ends[count - 1]]))}


def _texts(tree: ast.Module) -> Iterator[tuple[ast.AST, list[str]]]:
    for node in walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node, node.value.splitlines(keepends=True)


def round_counts(tree: ast.Module) -> Iterator[Edit]:
    """Try round numbers for each count, the least first. Equal counts change together."""
    counts: dict[int, list[ast.AST]] = {}
    for node in walk(tree):
        if isinstance(node, ast.Constant) and type(node.value) is int:
            counts.setdefault(node.value, []).append(node)
    for count, nodes in counts.items():
        if _ROUND_COUNTS[0] < count <= _ROUND_COUNTS[-1]:
            last = next(each for each in _ROUND_COUNTS if each >= count)
            for rounded in _ROUND_COUNTS[: _ROUND_COUNTS.index(last) + 1]:
                yield dict.fromkeys(nodes, ast.Constant(rounded))


def plain_names(tree: ast.Module) -> dict[str, str]:
    """Return a short name for each class, function and variable. Attributes keep theirs."""
    nodes = walk(tree)
    fixed = {*_PLAIN_ALREADY, *(bound_name(node) for node in nodes if isinstance(node, ast.alias))}
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            for statement in node.body:
                fixed.update(map(bound_name, [statement, *vars(statement).get("targets", ())]))
        elif isinstance(node, ast.keyword | ast.Attribute):
            fixed.add(node.arg if isinstance(node, ast.keyword) else node.attr)
        if kept := vars(node).get("verbatim"):  # an edit would join its lines
            fixed.update(vars(part).get("id") for each in kept.nodes for part in walk(each))
    taken = fixed | {bound_name(node) or vars(node).get("id") for node in nodes}
    names: dict[str, str] = {}
    for node in nodes:
        name = bound_name(node)
        if name and len(name) > 1 and name not in {*fixed, *names} and not name.startswith("__"):
            pool = _VARIABLE_NAMES
            if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                pool = _CLASS_NAMES if isinstance(node, ast.ClassDef) else _FUNCTION_NAMES
            names[name] = next((each for each in pool if each not in taken), name)
            taken.add(names[name])
    return names


def rename(tree: ast.Module, names: dict[str, str]) -> Edit:
    edit: dict[ast.AST, ast.AST] = {}
    for node in walk(tree):
        if isinstance(node, ast.Global | ast.Nonlocal):
            edit[node] = changed(node, names=[names.get(name, name) for name in node.names])
        for field in ("id", "arg", "name"):
            if vars(node).get(field) in names:
                edit[node] = changed(node, **{field: names[vars(node)[field]]})
    return edit
