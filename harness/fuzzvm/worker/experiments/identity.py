"""Makes equal immutable values always one object, or never. Other objects get other addresses."""

import ast
import builtins
import opcode
import sys
from itertools import count
from typing import Any

from fuzzvm.worker.adaptive import nested
from fuzzvm.worker.experiments import ProgramRun, call

# By id, since comparing classes would call a metaclass of the program's.
_CONTAINERS = {*map(id, (tuple, frozenset))}
_VALUES = {*map(id, (int, float, complex, str, bytes)), *_CONTAINERS}
_ELSEWHERE = 0x1234_5670


def start(run: ProgramRun, up: bool) -> None:
    filename, real_id = run.code.co_filename, id
    addresses = count(0x7000_0000_0000, 16)
    shared: dict[object, int] = {}

    def key(value: Any) -> object:
        if real_id(type(value)) in _CONTAINERS:
            return type(value), *map(key, value)
        return (type(value), value) if real_id(type(value)) in _VALUES else real_id(value)

    def address(value: object) -> int:
        if real_id(type(value)) not in _VALUES:
            return real_id(value) - _ELSEWHERE
        return shared.setdefault(key(value), next(addresses)) if up else next(addresses)

    def same(one: object, other: object) -> bool:
        return address(one) == address(other)

    def program_id(value: object) -> int:
        """Replace `id` for the program. The standard library still gets the true one."""
        ours = sys._getframe(1).f_code.co_filename == filename
        if ours and up and real_id(type(value)) in _VALUES:
            return real_id(type(value))  # a value may be made where the last one was
        return address(value) if ours else real_id(value)

    if run.has_name("id"):
        vars(builtins)["id"] = program_id
    if any(opcode.opmap["IS_OP"] in code.co_code[::2] for code in nested(run.code)):
        run.rewrite(_AskThroughCall(), __same__=same)


class _AskThroughCall(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Compare(_, _, [ast.Constant(None | True | False)]):
                pass
            case ast.Compare(ast.Name(one), _, [ast.Name(other)]) if one == other:
                pass  # every tier must find a variable to be itself
            case ast.Compare(left, [ast.Is()], [right]):
                return call("__same__", left, right)
            case ast.Compare(left, [ast.IsNot()], [right]):
                return ast.UnaryOp(ast.Not(), call("__same__", left, right))
        return node
