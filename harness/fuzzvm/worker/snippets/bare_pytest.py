"""Stands in for pytest once a test is out of its runner. A reduction takes most of it away."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def fixture(function: Any = None, **options: Any) -> Any:
    return function or fixture


class Marks:
    def __getattr__(self, name: str) -> "Marks":
        return self

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return arguments[0] if len(arguments) == 1 and callable(arguments[0]) else self


mark = param = hookimpl = Marks()
importorskip = __import__


class Request:
    def __init__(self, value: object) -> None:
        self.param = value

    def addfinalizer(self, function: object) -> None:
        pass


class MonkeyPatch:
    setattr = staticmethod(setattr)


class Subtests:
    @contextmanager
    def test(self, msg: object = None, **labels: Any) -> Iterator[None]:
        yield


@contextmanager
def raises(expected: Any, match: object = None) -> Iterator[Any]:
    caught = Marks()
    try:
        yield caught
    except expected as error:
        vars(caught).update(value=error, type=type(error))
    else:
        raise AssertionError("nothing was raised")


def fail(reason: str = "") -> None:
    raise AssertionError(reason)
