"""Writes down how a collected test is called, as a script that needs no test runner."""

import ast
import doctest
import inspect
import os
import re
import sys
import unittest
from collections.abc import Iterator
from typing import Any

_BUILTIN_FIXTURES = {
    "tmp_path": "__import__('pathlib').Path(__import__('tempfile').mkdtemp())",
    "monkeypatch": "__import__('pytest').MonkeyPatch()",
    "subtests": "__import__('pytest').Subtests()",
}


def script(session: Any) -> str:
    """Write the session's plan down. Raises an exception for a test that cannot be."""
    modules: list[str] = []
    lines: list[str] = []
    if hasattr(sys.modules.get("test.support"), "use_resources"):
        modules += "import test.support", "test.support.use_resources = {}"
    for number, (source, name, repeats, _) in enumerate(session.request["plan"]):
        if name is None:
            for module in session.modules_of[source]:
                _imported(module, modules)
            continue
        steps = _steps(session.tests[name], modules)
        lines += f"def run_{number}():", *(f"    {line}" for line in steps)
        lines += f"for _ in range({repeats}):", f"    run_{number}()"
    # The recipe runs on the baseline too, which must keep to its own library.
    own = sys.base_prefix, os.path.dirname(sys.executable), os.path.dirname(os.__file__)
    paths = [
        each for each in sys.path if each not in session.stock_path or not each.startswith(own)
    ]
    return "\n".join([f"import sys\nsys.path += {paths!a}", *dict.fromkeys(modules), *lines, ""])


def _steps(test: Any, modules: list[str]) -> Iterator[str]:
    examples = getattr(test, "dtest", None) or getattr(test, "_dt_test", None)
    owner = getattr(test, "cls", type(test))
    if examples:
        yield from _of_doctest(examples, modules)
    elif owner and issubclass(owner, unittest.TestCase):
        method = getattr(test, "_testMethodName", None) or test.name
        yield f"case = {_named(owner, modules)}({method!a})"
        yield from (f"case.{name}()" for name in ("setUpClass", "setUp", method, "tearDown"))
    else:
        yield from _of_pytest(test, modules)


def _named(thing: Any, modules: list[str]) -> str:
    return f"{_imported(thing.__module__, modules)}.{thing.__qualname__}"


def _imported(name: str, modules: list[str]) -> str:
    """Add the import of a module to `modules`, and return the variable that holds it."""
    alias = re.sub(r"\W", "_", f"module_{name}")
    is_spelt = all(part.isidentifier() for part in name.split("."))
    modules.append(f"import {name} as {alias}" if is_spelt else f"{alias} = __import__({name!a})")
    return alias


def _of_doctest(test: doctest.DocTest, modules: list[str]) -> Iterator[str]:
    name = test.name
    while name and name not in sys.modules:
        name = name.rpartition(".")[0]
    modules += [f"from {name} import *"] * bool(name)
    for example in [each for each in test.examples if not each.exc_msg]:
        is_shown = example.want and isinstance(ast.parse(example.source).body[-1], ast.Expr)
        yield from (f"print({example.source.strip()})" if is_shown else example.source).splitlines()


def _of_pytest(item: Any, modules: list[str]) -> Iterator[str]:
    given = getattr(getattr(item, "callspec", None), "params", {})
    definitions, made = item._fixtureinfo.name2fixturedefs, set[str]()

    def call(function: Any, names: list[str]) -> str:
        is_method = "." in function.__qualname__
        callee = f"case.{function.__name__}" if is_method else _named(function, modules)
        return f"{callee}({', '.join(f'{name}={name}_value' for name in names)})"

    def make(name: str) -> Iterator[str]:
        if name in made or name == "request":
            return
        made.add(name)
        fixture = definitions[name][-1]
        if name in _BUILTIN_FIXTURES:
            yield f"{name}_value = {_BUILTIN_FIXTURES[name]}"
        elif not fixture.func.__module__.startswith("_pytest."):
            for each in fixture.argnames:
                yield from make(each)
            if "request" in fixture.argnames:
                yield f"request_value = __import__('pytest').Request({_literal(given.get(name))})"
            value = call(fixture.func, fixture.argnames)
            if inspect.isgeneratorfunction(fixture.func):  # which must live as long as the test
                value = f"next({name}_fixture := {value})"
            yield f"{name}_value = {value}"
        elif name in given:
            yield f"{name}_value = {_literal(given[name])}"

    if item.cls:
        yield f"case = {_named(item.cls, modules)}()"
        yield from (
            [f"case.setup_method({'0' * (_takes(item.cls.setup_method) > 1)})"]
            if hasattr(item.cls, "setup_method")
            else ()
        )
    for name in item.fixturenames:
        is_asked_for = name in item._fixtureinfo.argnames
        if name in definitions and (is_asked_for or not _is_the_runners(definitions[name][-1])):
            yield from make(name)
    test = call(item.function, item._fixtureinfo.argnames)
    if inspect.iscoroutinefunction(inspect.unwrap(item.function)):
        modules.append("import asyncio")
        test = f"asyncio.run({test})"
    yield test


def _is_the_runners(fixture: Any) -> bool:
    """Whether pytest or a plugin defines it. Those that nobody asks for only set the runner up."""
    is_installed = not fixture.func.__code__.co_filename.startswith(os.getcwd() + os.sep)
    return bool(is_installed or fixture.argname.startswith("_"))


def _takes(function: Any) -> int:
    return len(inspect.signature(function).parameters)


def _literal(value: object) -> str:
    ast.literal_eval(text := ascii(value))
    return text
