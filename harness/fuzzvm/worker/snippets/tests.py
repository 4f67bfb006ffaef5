"""Runs the tests of a suite, by pytest or by unittest, and says how each one ends.

A request has `paths` for `sys.path`, `sites`, either `files` for pytest or `modules`, and a `plan`:
each test's id, its repeats and its CPU time. With no plan, tests are listed. With no repeats, a
test is repeated for as long as that changes nothing and is quick.
"""

import doctest
import gc
import importlib
import json
import opcode
import os
import signal
import site
import sys
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

Result = list[str]
"""The outcome, the exception and the output."""

_CLIP = 4000
_QUICK_SECONDS = 0.1  # for all of a test's repeats
_SPOILERS = "cacheprovider", "faulthandler", "pytest_cov", "randomly", "random_order", "xdist"
_USAGE_ERROR = 4
# The VM abstains at `signal.setitimer`, but this timer only ever ends the process.
_set_timer = vars(sys.modules["_signal"])["setitimer"]


class Session:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.tests: dict[str, Any] = {}
        self.status = 0
        self._channel = os.dup(1)
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._streams, self._process = (sys.stdout, sys.stderr), os.getpid()
        for descriptor in (1,) if request.get("plain") else (1, 2):
            os.dup2(self._output.fileno(), descriptor)

    def say(self, *record: object) -> None:
        if not self.request.get("plain") and os.getpid() == self._process:
            os.write(self._channel, json.dumps(record).encode() + b"\n")

    def follow_plan(self, run: Callable[[Any], tuple[str, str]]) -> None:
        plan = self.request.get("plan")
        if plan is None:
            self.say("tests", [*self.tests])
            return
        plan = [step for step in plan if step[0] in self.tests]
        results: list[Result] = []
        for name, repeats, seconds in plan:
            self.say("start", name)
            _set_timer(signal.ITIMER_PROF, seconds)
            started, results = time.process_time(), []
            self.output()
            while len(results) < (repeats or self.request["repeats"]):
                results.append([*run(self.tests[name]), self.output()])
                is_slow = time.process_time() - started > _QUICK_SECONDS
                if not repeats and (is_slow or results[-1] != results[0]):
                    break
            self.say("end", name, results, time.process_time() - started)
        _set_timer(signal.ITIMER_PROF, self.request["seconds"])
        if self.request.get("plain"):
            compared = results[: self.request["compared"]]
            os.write(
                self._channel, "".join(f"{line}\n" for each in compared for line in each).encode()
            )
            self.status = any(each[0] == "failed" for each in compared)
        else:
            self.say("heat", [*_heat(self.request["root"])])

    def output(self) -> str:
        """Since the last call."""
        for stream in self._streams:
            if not stream.closed:
                stream.flush()
        descriptor = self._output.fileno()
        text = os.pread(descriptor, _CLIP, 0).decode(errors="replace")
        os.ftruncate(descriptor, 0)
        os.lseek(descriptor, 0, os.SEEK_SET)
        return text


def _told(error: BaseException) -> str:
    """Where a `RecursionError` strikes, and so its wording, may differ between tiers."""
    try:
        text = "" if isinstance(error, RecursionError) else str(error)
    except Exception:
        text = ""
    return ascii(f"{type(error).__name__}: {text[:_CLIP]}")[1:-1]


def _heat(root: str) -> Iterator[tuple[str, bool, bool]]:
    """Each function under `root` that is no test: whether it specialized, and has an executor."""
    families = vars(opcode)["_specializations"].keys() - {"RESUME", "JUMP_BACKWARD", "LOAD_CONST"}
    adaptive = {opcode.opmap.get(name) for name in families}
    enter = opcode.opmap.get("ENTER_EXECUTOR")
    for function in gc.get_objects():
        code: Any = function.__code__ if type(function) is FunctionType else None
        if (
            code
            and code.co_filename.startswith(root)
            and "test" not in code.co_filename[len(root) :]
        ):
            pairs = {*zip(code.co_code[::2], code._co_code_adaptive[::2], strict=True)}
            is_special = any(base in adaptive and now != base for base, now in pairs)
            has_executor = any(base and now == enter for base, now in pairs)
            yield f"{code.co_filename}:{code.co_firstlineno}", is_special, has_executor


class Plugin:
    """Takes pytest's loop over."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._errors: list[BaseException] = []

    def pytest_ignore_collect(self, collection_path: Any, config: Any) -> bool | None:
        """Importing a module for its doctests runs it, so one that has none is left alone."""
        is_test = any(map(collection_path.match, config.getini("python_files")))
        is_module = collection_path.suffix == ".py" and collection_path.name != "__init__.py"
        return (is_module and not is_test and b">>>" not in collection_path.read_bytes()) or None

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._session.say("error", report.nodeid, report.longreprtext.strip().split("\n")[-1])

    def pytest_runtest_makereport(self, call: Any) -> None:
        self._errors += [call.excinfo.value] if call.excinfo else []

    def pytest_runtestloop(self, session: Any) -> bool:
        protocol = importlib.import_module("_pytest.runner").runtestprotocol
        self._session.tests = {item.nodeid: item for item in session.items}
        state = session._setupstate

        def run(item: Any) -> tuple[str, str]:
            state.teardown_exact(item)  # of the test before, whatever this one does not share
            reports = protocol(item, log=False, nextitem=item.parent)
            errors, self._errors = self._errors, []
            outcomes = {report.outcome for report in reports}
            outcome = next(each for each in ("failed", "skipped", "passed") if each in outcomes)
            return outcome, _told(errors[0]) if errors and outcome == "failed" else ""

        if not self._session.request.get("recipe"):
            self._session.follow_plan(run)
        return True


def _by_pytest(session: Session) -> None:
    pytest = importlib.import_module("pytest")
    arguments = [word for name in _SPOILERS for word in ("-p", f"no:{name}")]
    arguments += "--capture=no", "--assert=plain", "--doctest-modules", "--rootdir=."
    arguments += "--continue-on-collection-errors", *session.request["files"]
    # The project's own options may be for a plugin that is missing or switched off.
    for options in [], ["-o", "addopts=", "-o", "filterwarnings=", "-o", "required_plugins="]:
        if pytest.main([*arguments, *options], [Plugin(session)]) != _USAGE_ERROR:
            return
    session.say("error", "pytest", session.output().strip().split("\n")[-1])


class _Outcome(unittest.TestResult):
    outcome, error = "passed", ""

    def addError(self, test: Any, err: Any) -> None:
        self.outcome, self.error = "failed", self.error or _told(err[1])

    def addFailure(self, test: Any, err: Any) -> None:
        self.addError(test, err)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        self.outcome = "skipped" if self.outcome == "passed" else self.outcome


def _cases(suite: Any) -> Iterator[Any]:
    for each in suite:
        yield from _cases(each) if isinstance(each, unittest.TestSuite) else [each]


def _by_unittest(session: Session) -> None:
    for name in session.request["modules"]:
        try:
            module = importlib.import_module(name)
            found = [*_cases(unittest.defaultTestLoader.loadTestsFromModule(module))]
            for case in found or _cases(doctest.DocTestSuite(module)):
                session.tests[case.id()] = case
        except Exception as error:
            session.say("error", name, _told(error))
    # A suite sets a class or a module up only if the result's last test was of another.
    result: Any = _Outcome()
    result._testRunEntered = True

    def run(case: Any) -> tuple[str, str]:
        result.outcome, result.error = "passed", ""
        unittest.TestSuite([case]).run(result)
        return result.outcome, result.error

    if not session.request.get("recipe"):
        session.follow_plan(run)


def main(request: dict[str, Any]) -> Session:
    os.chdir(request["cwd"])
    vars(sys.modules["__main__"]).pop("__file__", None)  # or `multiprocessing` would run it again
    sys.path[:1] = request["paths"]
    for folder in request["sites"]:
        site.addsitedir(folder)
    os.environ["PYTHONPATH"] = os.pathsep.join([*request["paths"], *request["sites"]])
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # for the tests' own children
    session = Session(request)
    (_by_unittest if request["modules"] else _by_pytest)(session)
    return session
