"""Collects and runs a session's tests with unittest. A module without any gives its doctests."""

import doctest
import glob
import hashlib
import importlib
import importlib.util
import unittest
from collections.abc import Iterator
from types import ModuleType
from typing import Any

TYPE_CHECKING = False
if TYPE_CHECKING:  # In the target, the text of that module comes before this one.
    from fuzzvm.worker.snippets.session import Session, describe


class _Result(unittest.TestResult):
    """Lives through all tests, as a suite sets a class or a module up only when that changes."""

    def __init__(self) -> None:
        super().__init__()
        self._testRunEntered = True
        self._outcome: str | None = None
        self._errors: list[str] = []
        self._latest = "failed", ""

    def run(self, case: unittest.TestCase) -> tuple[str, str]:
        self._outcome, self._errors = None, []
        unittest.TestSuite([case]).run(self)
        # If the set-up of a class or a module fails or skips, only its first test is told so.
        if self._outcome:
            self._latest = self._outcome, "; ".join(self._errors)
        return self._latest

    def finish(self) -> None:
        """Tear the last class and module down."""
        self._testRunEntered = False
        unittest.TestSuite().run(self)

    def addSuccess(self, test: Any) -> None:
        self._outcome = self._outcome or "passed"

    def addSkip(self, test: Any, reason: str) -> None:
        self._outcome = self._outcome or "skipped"

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self.addSkip(test, "")

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._fail("unexpected success")

    def addError(self, test: Any, err: Any) -> None:
        self._fail(describe(err[1]))

    def addFailure(self, test: Any, err: Any) -> None:
        self._fail(describe(err[1]))

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self._fail(f"{describe(err[1])} in {subtest.id()!a}")
        else:
            self.addSuccess(test)

    def _fail(self, error: str) -> None:
        self._outcome = "failed"
        self._errors.append(error)


def _cases(suite: Any) -> Iterator[Any]:
    for each in suite:
        yield from _cases(each) if isinstance(each, unittest.TestSuite) else [each]


def _split(source: str) -> tuple[str, str]:
    """Split a dotted name into a module's and the rest, which names a class or a test."""
    module, *rest = source.split(".")
    while rest and hasattr(importlib.import_module(module), "__path__"):
        if not importlib.util.find_spec(f"{module}.{rest[0]}"):
            break
        module = f"{module}.{rest.pop(0)}"
    return module, ".".join(rest)


def _digest(module: ModuleType) -> str:
    """Each build has its own library, in which a patch may have rewritten the tests."""
    digest = hashlib.sha256()
    files = [module.__file__] if getattr(module, "__file__", None) else []
    for folder in getattr(module, "__path__", ()):
        files += sorted(glob.glob(f"{folder}/**/*.py", recursive=True))
    for file in files:
        with open(str(file), "rb") as stream:
            digest.update(stream.read())
    return digest.hexdigest()


def _collect(session: "Session", source: str) -> None:
    name, member = _split(source)
    module = importlib.import_module(name)
    session.modules_of[source] = [name]
    if not session.request["plan"]:
        session.say("digest", source, _digest(module))
    loader = unittest.TestLoader()
    cases = [*_cases(loader.loadTestsFromModule(module))] or [*_cases(doctest.DocTestSuite(module))]
    for error in loader.errors:  # A package's `load_tests` has failed to import a module.
        session.add_bad_import(source, "failed", str(error).strip().split("\n")[-1])
    for case in cases:
        # A class that the module has imported keeps its own module in the ids of its tests.
        local = f"{name}.{type(case).__qualname__}.{case._testMethodName}"
        is_named = any(f"{each}.".startswith(f"{source}.") for each in (case.id(), local))
        if (is_named or not member) and type(case).__name__ != "_FailedTest":
            session.add_test(source, case.id(), case)
    if member and source not in session.tests_of:
        raise LookupError(f"{name} has no module, class or test named {member}")


def drive(session: "Session") -> None:
    session.enter_project()
    session.start_collecting()
    for source in session.request["sources"]:
        if source not in session.request["ignored"]:
            session.say("importing", source)
            try:
                _collect(session, source)
            except unittest.SkipTest as skip:
                session.add_bad_import(source, "skipped", describe(skip))
            except Exception as error:
                session.add_bad_import(source, "failed", describe(error))
    result = _Result()
    session.follow_plan(result.run)
    result.finish()
