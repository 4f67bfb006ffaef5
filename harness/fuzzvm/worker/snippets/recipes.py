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
        test = session.tests[name]
        steps, head, call = [*_steps(test, modules)], "def", f"run_{number}()"
        if _awaits(steps):  # One event loop serves the fixtures and the test.
            head, call = "async def", _in_event_loop(f"run_{number}", test, modules)
        lines += f"{head} run_{number}():", *(f"    {line}" for line in steps)
        lines += f"for _ in range({repeats}):", f"    {call}"
    # The recipe runs on the baseline too, which must keep to its own library.
    own = sys.base_prefix, os.path.dirname(sys.executable), os.path.dirname(os.__file__)
    paths = [
        each for each in sys.path if each not in session.stock_path or not each.startswith(own)
    ]
    return "\n".join([f"import sys\nsys.path += {paths!a}", *dict.fromkeys(modules), *lines, ""])


def _awaits(steps: list[str]) -> bool:
    code = compile("\n".join(steps), "<steps>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    return bool(code.co_flags & inspect.CO_COROUTINE)


def _in_event_loop(function: str, test: Any, modules: list[str]) -> str:
    """Return the call that runs a coroutine function as the test's plugin would."""
    backend = getattr(getattr(test, "callspec", None), "params", {}).get("anyio_backend")
    is_marked = hasattr(test, "get_closest_marker") and test.get_closest_marker("trio")
    if is_marked or "trio" in (backend if isinstance(backend, tuple) else [backend]):
        modules.append("import trio")
        return f"trio.run({function})"
    modules.append("import asyncio")
    return f"asyncio.run({function}())"


def _awaited(function: Any, call: str) -> str:
    is_coroutine = any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function))))
    return f"await {call}" if is_coroutine else call


def _steps(test: Any, modules: list[str]) -> Iterator[str]:
    examples = getattr(test, "dtest", None) or getattr(test, "_dt_test", None)
    owner = getattr(test, "cls", type(test))
    if examples:
        yield from _of_doctest(examples, modules)
    elif owner and issubclass(owner, unittest.TestCase):
        method = getattr(test, "_testMethodName", None) or test.name
        yield f"case = {_named(owner, modules)}({method!a})"
        for name in "setUpClass", "setUp", "asyncSetUp", method, "asyncTearDown", "tearDown":
            if hasattr(owner, name):
                yield _awaited(getattr(owner, name), f"case.{name}()")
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
        arguments = ", ".join(f"{name}={name}_value" for name in names)
        return _awaited(function, f"{callee}({arguments})")

    def make(name: str) -> Iterator[str]:
        if name in made or name == "request":
            return
        made.add(name)
        fixture = definitions[name][-1]
        if name in _BUILTIN_FIXTURES:
            yield f"{name}_value = {_BUILTIN_FIXTURES[name]}"
        elif not fixture.func.__module__.startswith("_pytest."):
            # A plugin may have wrapped a coroutine, and added arguments of its own.
            function = inspect.unwrap(fixture.func)
            names = [it for it in fixture.argnames if it in inspect.signature(function).parameters]
            for each in names:
                yield from make(each)
            if "request" in names:
                yield f"request_value = __import__('pytest').Request({_literal(given.get(name))})"
            value = call(function, names)
            if inspect.isgeneratorfunction(function):  # which must live as long as the test
                value = f"next({name}_fixture := {value})"
            elif inspect.isasyncgenfunction(function):
                value = f"await anext({name}_fixture := {value})"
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
    yield call(item.function, item._fixtureinfo.argnames)


def _is_the_runners(fixture: Any) -> bool:
    """Whether pytest or a plugin defines it. Those that nobody asks for only set the runner up."""
    is_installed = not fixture.func.__code__.co_filename.startswith(os.getcwd() + os.sep)
    return bool(is_installed or fixture.argname.startswith("_"))


def _takes(function: Any) -> int:
    return len(inspect.signature(function).parameters)


def _literal(value: object) -> str:
    ast.literal_eval(text := ascii(value))
    return text
