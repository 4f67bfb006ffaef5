"""Changes to how one program runs, each made to learn something about it.

An experiment is a module here with a function `start(run, *arguments)`, which is called just
before the program. What it sees goes to `note`, and comes back as `Outcome.notes`.
"""

import ast
import sys
from atexit import register
from collections.abc import Callable, Iterable
from functools import cached_property
from importlib.util import find_spec, module_from_spec
from os import getpid, write
from types import CodeType, ModuleType
from typing import Any

TOOL = 4  # a sys.monitoring id that neither programs nor `cold` use
_NOTE = b"\0note "  # as in the protocol, which is slow to import


def note(*fact: object, show: Callable[[object], str] = ascii) -> None:
    """Report a fact to the harness. It goes to stderr at once, since the program may crash."""
    write(2, _NOTE + show(fact).encode() + b"\n")


def load(experiments: Iterable[tuple[Any, ...]]) -> list[ModuleType]:
    return [_load(f"{__name__}.{name}") for name, *_ in experiments]


def _load(name: str) -> ModuleType:
    """Import an experiment with its own builtins, since the program may replace any of them."""
    if name not in sys.modules:
        spec = find_spec(name)
        assert spec is not None
        assert spec.loader is not None
        module = sys.modules[name] = module_from_spec(spec)
        vars(module)["__builtins__"] = dict(vars(sys.modules["builtins"]))
        spec.loader.exec_module(module)
    return sys.modules[name]


class ProgramRun:
    """One run of a program, with the experiments that are made on it."""

    code: CodeType

    def __init__(self, experiments: tuple[tuple[Any, ...], ...], source: str | bytes) -> None:
        self.afterwards: list[Callable[[], object]] = []
        """Functions to call when the program has ended."""
        self.on_machine: list[Callable[[Any], object]] = []
        """Functions to call before those, with the VM's machine if the engine has one."""
        self._steps = [*zip(load(experiments), experiments, strict=True)]
        self._source = source

    @cached_property
    def tree(self) -> ast.Module:
        return ast.parse(self._source)

    def start(self, code: CodeType) -> CodeType:
        """Return the code to run in the place of `code`."""
        self.code = code
        for module, (_, *arguments) in self._steps:
            module.start(self, *arguments)
        return self.code

    def finish(self) -> None:
        for action in self.afterwards:
            action()

    def at_exit(self, action: Callable[[], object]) -> None:
        """Call `action` when a script and all its threads have ended, but not in its forks."""
        process = getpid()
        register(lambda: getpid() == process and action())

    def rewrite(self, change: ast.NodeTransformer, **names: object) -> None:
        """Change the program's tree, and give it these builtins. Positions stay as they are."""
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(20_000)
        self.tree = ast.fix_missing_locations(change.visit(self.tree))
        self.code = compile(self.tree, self.code.co_filename, "exec", dont_inherit=True)
        sys.setrecursionlimit(limit)
        vars(sys.modules["builtins"]).update(names)

    def has_name(self, *names: str) -> bool:
        """Return whether the program uses any of these names. If not, it needs no rewrite."""
        from fuzzvm.worker.adaptive import nested

        return any(name in code.co_names for code in nested(self.code) for name in names)


def call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), [*arguments], [])


def wrap(owner: object, name: str, wrapper: Callable[..., object]) -> None:
    """Have `wrapper(original, ...)` stand in for a function, if this Python has it."""
    if original := getattr(owner, name, None):
        setattr(owner, name, lambda *args, **named: wrapper(original, *args, **named))
