"""Syntax trees that the target parses and unparses, so that any syntax it knows will do."""

import ast
import marshal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from multiprocessing.connection import wait
from typing import Any, Self, TypeVar, cast

from fuzzvm.inputs.layout import Verbatim, mark_layout
from fuzzvm.targets import Target, processes
from fuzzvm.worker.snippets import text_of

Edit = Mapping[ast.AST, ast.AST | Sequence[ast.AST]]
"""What takes the place of each node. An empty sequence deletes it."""

FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
DEFINITIONS = *FUNCTIONS, ast.ClassDef

_RECURSION_LIMIT = 5_000
_Node = TypeVar("_Node", bound=ast.AST)


class Parser:
    """A process of the target, started when first needed."""

    def __init__(self, target: Target) -> None:
        self.keeps_layout = False
        """Whether code that no edit touches keeps its line breaks, from `parse` to `unparse`."""
        self._target = target
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process as process:
                processes.kill(process)
            self._process = None

    def parse(self, source: str) -> ast.Module | None:
        """None if the source is invalid, or is nested too deeply to work on."""
        with _deep_recursion():
            tree = cast(ast.Module | None, _build(self._ask(source)))
            if tree and self.keeps_layout:
                mark_layout(tree, source)
            return tree
        return None

    def unparse(self, tree: ast.AST, edit: Edit) -> str | None:
        """The text of `tree` after `edit`, if that compiles."""
        with _deep_recursion():
            return cast(str | None, self._ask(_flatten(tree, edit)[0]))
        return None

    def _ask(self, request: object) -> Any:
        if self._process is None:
            self._process = processes.start(
                [self._target.path, "-P", "-c", text_of("parser") + "serve()"],
                env={**self._target.environment(), "PYTHON_JIT": "0"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            data = marshal.dumps(request, 4)  # type: ignore[arg-type]
            requests.write(len(data).to_bytes(4) + data)
            requests.flush()
            if not processes.await_answer(self._target.path, partial(wait, [replies.fileno()])):
                raise EOFError
            return marshal.loads(replies.read(int.from_bytes(replies.read(4))))
        except (BrokenPipeError, EOFError):  # this very source has crashed or hung the compiler
            self.close()
            return None
        except BaseException:  # a late reply would be taken for the next request's
            self.close()
            raise


@contextmanager
def _deep_recursion() -> Iterator[None]:
    """Make room for a long chain of operators, and give up quietly on a still longer one."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        with suppress(RecursionError, ValueError):  # marshal has a limit of its own
            yield
    finally:
        sys.setrecursionlimit(limit)


def changed(node: _Node, **fields: object) -> _Node:
    """A copy that shares the node's children."""
    copy = type(node).__new__(type(node))
    vars(copy).update(vars(node), **fields)
    return copy


def walk(node: ast.AST) -> list[ast.AST]:
    """The node and all below it, in the order of the source, each before its children."""
    found, pending = [], [node]
    while pending:
        found.append(node := pending.pop())
        pending += reversed(_children(node))
    return found


def _children(node: ast.AST) -> list[ast.AST]:
    """As `ast.iter_child_nodes`, but faster: passes do little else."""
    found: list[ast.AST] = []
    fields = node.__dict__
    for name in node._fields:
        value = fields.get(name)
        if type(value) is list:
            found += [each for each in value if isinstance(each, ast.AST)]
        elif isinstance(value, ast.AST):
            found.append(value)
    return found


def blocks(tree: ast.AST) -> Iterator[list[ast.stmt]]:
    """Each list of statements, the outermost first."""
    for node in ast.walk(tree):
        for _, value in ast.iter_fields(node):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                yield value


def uses(tree: ast.AST, name: str) -> list[ast.Name]:
    names = (node for node in walk(tree) if isinstance(node, ast.Name))
    return [node for node in names if node.id == name and isinstance(node.ctx, ast.Load)]


def bound_name(node: ast.AST) -> str | None:
    """The variable that this very node binds."""
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.arg):
        return node.arg
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    name = vars(node).get("name") or vars(node).get("rest")
    return name if isinstance(name, str) else None


def unbound_names(tree: ast.AST, edit: Edit) -> set[str]:
    """Those that are read after `edit` and bound in no scope at all."""
    read, bound = _names(tree, edit)
    return read - bound


def read_names(tree: ast.AST, edit: Edit) -> set[str]:
    """Those that are read after `edit`."""
    return _names(tree, edit)[0]


def _names(tree: ast.AST, edit: Edit) -> tuple[set[str], set[str]]:
    read, bound, pending = set(), set(), [tree]
    while pending:
        node = pending.pop()
        if node in edit:
            pending += _as_list(edit[node])
        elif name := bound_name(node):
            bound.add(name)
            pending += _children(node)
        elif isinstance(node, ast.Name):
            read.add(node.id)
        else:
            pending += _children(node)
    return read, bound


def is_nonsense(tree: ast.AST, edit: Edit) -> bool:
    """Whether `edit` puts a number or None where only some other object can work."""
    numbers = [
        old
        for old, new in edit.items()
        if isinstance(new, ast.Constant) and not isinstance(new.value, str | bytes)
    ]
    for node in walk(tree) if numbers else ():
        fields = vars(node)
        needy = [fields.get(name) for name in ("func", "iter", "exc", "type", "context_expr")]
        needy += [*fields.get("bases", ()), *fields.get("decorator_list", ())]
        if isinstance(node, ast.Attribute | ast.Subscript | ast.Starred | ast.YieldFrom):
            needy.append(node.value)
        if any(each in numbers for each in needy):
            return True
    return False


def _as_list(replacement: ast.AST | Sequence[ast.AST]) -> Sequence[ast.AST]:
    return [replacement] if isinstance(replacement, ast.AST) else replacement


def _flatten(node: Any, edit: Edit) -> list[Any]:
    """Whatever stands in the node's place after `edit`, ready to be sent."""
    if not isinstance(node, ast.AST):
        return [node]
    if node in edit:
        return [flat for each in _as_list(edit[node]) for flat in _flatten(each, edit)]
    if isinstance(node, ast.expr) and (kept := _untouched([node], 0, edit)):
        return [{"": "Name", "id": kept.text}]  # a name is unparsed as it is
    fields: dict[str, Any] = {"": type(node).__name__}
    for name, value in ast.iter_fields(node):
        if isinstance(value, list):
            fields[name] = _flatten_all(value, edit)
        else:
            fields[name] = next(iter(_flatten(value, edit)), None)
    if fields.get("body") == [] and not isinstance(node, ast.Module):
        fields["body"] = [{"": "Pass"}]
    return [fields]


def _flatten_all(items: list[Any], edit: Edit) -> list[Any]:
    flat: list[Any] = []
    at = 0
    while at < len(items):
        if isinstance(items[at], ast.stmt) and (kept := _untouched(items, at, edit)):
            flat.append({"": "Expr", "value": {"": "Name", "id": kept.text}})
            at += len(kept.nodes)
        else:
            flat += _flatten(items[at], edit)
            at += 1
    return flat


def _untouched(items: list[Any], at: int, edit: Edit) -> Verbatim | None:
    """The text of the nodes that start at this position, if it is kept and still holds."""
    kept: Verbatim | None = vars(items[at]).get("verbatim")
    if kept is None or kept.nodes != items[at : at + len(kept.nodes)]:
        return None
    return None if any(part in edit for node in kept.nodes for part in walk(node)) else kept


def _build(value: Any) -> Any:
    if isinstance(value, list):
        return [_build(item) for item in value]
    if not isinstance(value, dict):
        return value
    name, base, span = value.pop("")
    cls = _node_class(name, base)
    node = cls.__new__(cls)
    fields = {key: _build(field) for key, field in value.items()}
    vars(node).update(fields, _fields=tuple(fields), span=span)
    return node


@cache
def _node_class(name: str, base: str) -> type[ast.AST]:
    known: type[ast.AST] | None = getattr(ast, name, None)
    return known or type(name, (getattr(ast, base, ast.AST),), {})


def after_future_imports(tree: ast.Module) -> int:
    """The first place in its body where a statement may be put."""
    ends = (at for at, each in enumerate(tree.body, 1) if vars(each).get("module") == "__future__")
    return max(ends, default=0)
