"""Runs the tests of a suite inside the target, and says how each one ends.

The harness sends this text followed by that of one driver, `with_pytest` or `with_unittest`. The
driver collects the tests and knows how to run one. `suite.sessions` builds the request and reads
the records that `Session.say` writes.
"""

import gc
import json
import opcode
import os
import signal
import site
import sys
import tempfile
from collections.abc import Callable, Iterator
from time import monotonic, process_time
from types import FunctionType
from typing import Any

Result = list[str]
"""The outcome, the exception and the output of one run of a test."""

# A test is not repeated again once its repeats have taken this long.
_REPEAT_CPU_SECONDS = 0.1
_REPEAT_WALL_SECONDS = 0.5
# The VM abstains at `signal.setitimer`, but this timer only ever ends the process.
_set_timer = vars(sys.modules["_signal"])["setitimer"]


class Session:
    """One process's work. A source is a file of tests, or the dotted name that the user gave."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.status = 0
        self.tests: dict[str, Any] = {}
        """The driver's own object for each test, by its id."""
        self.tests_of: dict[str, list[str]] = {}
        """The ids of the tests of each source."""
        self.modules_of: dict[str, list[str]] = {}
        """The modules that were imported for each source. A recipe needs their names."""
        self.stock_path = sys.path[1:]
        self._bad_imports: dict[str, list[str]] = {}
        self._channel = os.dup(1)
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._streams, self._process = (sys.stdout, sys.stderr), os.getpid()
        for descriptor in (1,) if request.get("plain") else (1, 2):
            os.dup2(self._output.fileno(), descriptor)
        os.chdir(request["cwd"])
        # With a `__file__`, `multiprocessing` would run this script again in each child.
        vars(sys.modules["__main__"]).pop("__file__", None)

    def enter_project(self) -> None:
        """Put the project and its dependencies on the path, for the tests' children too."""
        request = self.request
        sys.path[:1] = request["paths"]
        for folder in request["sites"]:
            site.addsitedir(folder)
        os.environ["PYTHONPATH"] = os.pathsep.join([*request["paths"], *request["sites"]])
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"

    def start_collecting(self) -> None:
        _set_timer(signal.ITIMER_PROF, self.request["import_seconds"])

    def say(self, *record: object) -> None:
        """Send the harness a record. A plain session prints only what is to be compared."""
        if not self.request.get("plain"):
            self._write(json.dumps(record))

    def add_test(self, source: str, name: str, test: object) -> None:
        """A test that two sources have, as a module and its class do, is the first one's."""
        names = self.tests_of.setdefault(source, [])
        if name not in self.tests:
            names.append(name)
        self.tests[name] = test

    def add_bad_import(self, source: str, outcome: str, reason: str) -> None:
        """Record that a source has failed or has skipped itself."""
        if source not in self._bad_imports:
            self._bad_imports[source] = [outcome, reason]
            self.say("bad import", source, outcome, reason)

    def give_up(self, reason: str) -> None:
        """Record that the test runner has stopped before it came to the tests."""
        self.say("gave up", reason)
        if self.request.get("plain"):
            self._write("failed", reason)
            self.status = 1

    def follow_plan(self, run: Callable[[Any], tuple[str, str]]) -> None:
        """`run` runs one test once, and returns its outcome and its exceptions."""
        request = self.request
        self.say("collected", self.tests_of, process_time())
        if request.get("recipe") or not request["plan"]:
            return
        results: list[Result] = []
        for source, name, repeats, seconds in request["plan"]:
            if request.get("plain"):
                self._write(name or source)  # The harness takes a long silence for a hang.
            results = []
            if name is None:
                ending = self._bad_imports.get(source, ["passed", ""])
                results = [[*ending, *sorted(self.tests_of.get(source, ()))]]
            elif name in self.tests:
                self.say("start", name)
                _set_timer(signal.ITIMER_PROF, seconds)
                started = process_time()
                results = self._repeat(run, self.tests[name], repeats)
                # A repeat that is like the first is sent as None, as output can be long.
                later = [None if each == results[0] else each for each in results[1:]]
                self.say("end", name, [results[0], *later], process_time() - started)
        _set_timer(signal.ITIMER_PROF, request["seconds"])
        if request.get("plain"):
            compared = results[: request["compared"]]
            self._write(*(line for each in compared for line in each))
            self.status = any(each[0] == "failed" for each in compared)
        else:
            self.say("heat", [*_heat(request["root"])])

    def output(self) -> str:
        """Return all that was written to stdout and stderr since the last call."""
        for stream in self._streams:
            if not stream.closed:
                stream.flush()
        descriptor = self._output.fileno()
        written = os.pread(descriptor, os.fstat(descriptor).st_size, 0)
        os.ftruncate(descriptor, 0)
        os.lseek(descriptor, 0, os.SEEK_SET)
        return written.decode(errors="backslashreplace")

    def _repeat(
        self, run: Callable[[Any], tuple[str, str]], test: object, repeats: int
    ) -> list[Result]:
        """With 0 `repeats`, repeat the test for as long as it is quick and does the same."""
        cpu_deadline = process_time() + _REPEAT_CPU_SECONDS
        wall_deadline = monotonic() + _REPEAT_WALL_SECONDS
        results: list[Result] = []
        self.output()
        while len(results) < (repeats or self.request["repeats"]):
            results.append([*run(test), self.output()])
            if repeats:
                continue
            is_slow = process_time() > cpu_deadline or monotonic() > wall_deadline
            if is_slow or results[-1] != results[0]:
                break
        return results

    def _write(self, *lines: str) -> None:
        if os.getpid() == self._process:  # A fork that a test has made must stay silent.
            text = "".join(f"{line}\n" for line in lines)
            os.write(self._channel, text.encode(errors="backslashreplace"))


def describe(error: BaseException) -> str:
    """Return an exception as one line. The wording of a `RecursionError` may differ by tier."""
    try:
        text = "" if isinstance(error, RecursionError) else str(error)
    except Exception:
        text = ""
    return ascii(f"{type(error).__name__}: {text}")[1:-1]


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
