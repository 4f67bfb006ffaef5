"""Reads snippets, and runs them for what they print.

A snippet is a module, followed by checks: lines that start with `>>> `. Each check runs in the
module's namespace, and its value or exception is printed. An exception is printed with its cause,
its context and the positions in its traceback. A snippet can do that itself with `show(error)`.
"""

import builtins
import contextlib
import gc
import io
import itertools
import os
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any

from ..errors import BudgetExceeded
from ..host.hiding import PRIVATE_BUILTINS

FILENAME = "<snippet>"
FOLDER = os.path.join(os.path.dirname(__file__), "snippets")

Execute = Callable[[CodeType, dict[str, Any]], object]


def snippets(folder: str = FOLDER) -> Iterator[tuple[str, str, str]]:
    """Yield the file's stem, the title and the text of each snippet that follows `=== title`."""
    for name in sorted(os.listdir(folder)):
        with open(os.path.join(folder, name), encoding="utf-8") as file:
            _, *parts = re.split(r"^=== (.*)\n", file.read(), flags=re.MULTILINE)
        for title, text in itertools.batched(parts, 2, strict=True):
            yield name.removesuffix(".txt"), title, text


def parts_of(snippet: str) -> list[str]:
    """Return the source of the module, and then that of each check."""
    module, *checks = re.split(r"^>>> ", textwrap.dedent(snippet), flags=re.MULTILINE)
    return [module, *map(str.strip, checks)]


def compiled(parts: Sequence[str]) -> list[CodeType]:
    """Raises `SyntaxError` if the snippet is written for a later Python."""

    def check(source: str) -> CodeType:
        try:
            compile(source, FILENAME, "eval")
        except SyntaxError:
            return compile(source, FILENAME, "exec")
        return compile(f"print(repr(({source})))", FILENAME, "exec")

    with warnings.catch_warnings(action="ignore"):
        return [compile(parts[0], FILENAME, "exec"), *map(check, parts[1:])]


def _describe(error: Any, seen: tuple[int, ...] = ()) -> str | None:
    if error is None or id(error) in seen:
        return None
    seen = (*seen, id(error))
    places, entry = [], error.__traceback__
    while entry:
        code = entry.tb_frame.f_code
        is_the_vms = entry.tb_frame.f_builtins is PRIVATE_BUILTINS  # if its frames are in view
        if os.path.dirname(code.co_filename) != os.path.dirname(__file__) and not is_the_vms:
            position = next(itertools.islice(code.co_positions(), entry.tb_lasti // 2, None))
            places.append((code.co_name, entry.tb_lineno, *position))
        entry = entry.tb_next
    facts = {
        "at": places,
        "name": getattr(error, "name", None),
        "notes": getattr(error, "__notes__", None),
        "cause": _describe(error.__cause__, seen),
        "context": _describe(error.__context__, seen),
        "suppress": error.__suppress_context__,
        "members": [_describe(member, seen) for member in getattr(error, "exceptions", ())],
    }
    shown = ", ".join(f"{key}={value}" for key, value in facts.items() if value)
    return f"{type(error).__name__}({error}; {shown})"


def _show(error: BaseException) -> None:
    print(_describe(error))


def printed(codes: Sequence[CodeType], execute: Execute) -> Iterator[str]:
    """Yield what each part prints. If the module itself raises, so does this."""
    namespace = {"__name__": "snippet", "__builtins__": vars(builtins), "show": _show}
    with contextlib.redirect_stdout(io.StringIO()) as out, warnings.catch_warnings(action="ignore"):
        try:
            for code in codes:
                start = out.tell()
                try:
                    execute(code, namespace)
                except BaseException as error:
                    if code is codes[0] or type(error) is BudgetExceeded:
                        raise
                    _show(error)
                yield re.sub(r"0x[0-9a-f]{6,}", "0x...", out.getvalue()[start:])
        finally:  # Finalizers that are still due must not print into the next transcript.
            namespace.clear()
            gc.collect(1)
