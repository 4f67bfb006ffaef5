"""Gives every engine the same answers about the interpreter's own state: those of a cold one.

The note `state` says that the program has asked.
"""

import ast
import dis
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from fuzzvm.worker.experiments import ProgramRun, call, note, wrap

_WORKER_FOLDER = os.path.dirname(os.path.dirname(__file__))
_asked = cache(lambda: note("state"))


def start(run: ProgramRun) -> None:
    for name in ("is_available", "is_enabled", "is_active"):
        wrap(vars(sys).get("_jit"), name, lambda _: bool(_asked()))
    wrap(sys.modules["_opcode"], "get_executor", _no_executor)
    wrap(dis, "_get_code_array", _generic_code)
    wrap(vars(sys).get("monitoring"), "get_tool", _tool)
    wrap(sys, "addaudithook", _audit_the_program)
    if run.has_name("_co_code_adaptive"):
        run.rewrite(_ReadGenericCode(), __generic__=lambda code: _generic_code(None, code, True))


def _no_executor(original: object, *arguments: object) -> None:
    _asked()
    raise ValueError("no executor at given byte offset")


def _generic_code(original: object, code: Any, adaptive: bool) -> Any:
    if adaptive:
        _asked()
    return code.co_code


def _tool(original: Callable[[int], str | None], number: int) -> str | None:
    # The caller is behind `wrap`'s lambda. An engine or experiment must be told the truth.
    if sys._getframe(2).f_code.co_filename.startswith(_WORKER_FOLDER):
        return original(number)
    _asked()
    return None if original(number) == "fuzzvm" else original(number)


def _audit_the_program(original: Callable[[object], None], hook: Callable[..., object]) -> None:
    busy = False

    def filtered(event: str, arguments: object) -> None:
        nonlocal busy
        if not busy:
            busy = True  # looking at a frame is an event too
            try:
                if not sys._getframe(1).f_code.co_filename.startswith(_WORKER_FOLDER):
                    hook(event, arguments)
            except ValueError:  # no frame is left at exit
                pass
            finally:
                busy = False

    _asked()
    original(filtered)


class _ReadGenericCode(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        return call("__generic__", node.value) if node.attr == "_co_code_adaptive" else node
