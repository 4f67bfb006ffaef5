"""Collects and runs a session's tests with pytest, under the project's own options.

Those options may deselect tests that must never run, so none that could do so is ever dropped.
"""

import importlib
import os
import sys
from collections.abc import Iterator
from typing import Any

TYPE_CHECKING = False
if TYPE_CHECKING:  # In the target, the text of that module comes before this one.
    from fuzzvm.worker.snippets.session import Session, describe

_SWITCHED_OFF = "faulthandler", "randomly", "random_order"
"""Plugins that would catch a crash, or give each engine another order and seed."""

_OVERRIDES: dict[str, object] = {
    "no_cov": True,
    "cov_source": [],
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "looponfail": False,
    **dict.fromkeys(("lf", "failedfirst", "newfirst", "stepwise", "stepwise_skip"), False),
    "maxfail": 0,
    "usepdb": False,
    "trace": False,
    "strict_config": False,
    "basetemp": None,
    "xmlpath": None,
}
"""Parsed options that would trace the tests, move them to other processes, stop at a failure,
depend on the last run, or have all our processes share one path."""

_IDLE_FLAGS: dict[str | int, str] = {
    "?": "--cov",
    0: """--cov-append --cov-branch --cov-reset --no-cov --no-cov-on-fail --random-order
        --randomly-dont-reorganize --randomly-dont-reset-seed --self-contained-html --json-report
        --instafail --force-sugar --benchmark-disable --benchmark-autosave""",
    1: """--cov-config --cov-context --cov-fail-under --cov-precision --cov-report -n --dist
        --numprocesses --maxprocesses --max-worker-restart --random-order-bucket --randomly-seed
        --random-order-seed --timeout --timeout-method --session-timeout --reruns --reruns-delay
        --only-rerun --rerun-except --html --alluredir --json-report-file --report-log""",
}
"""Flags of plugins for coverage, parallel runs, order, time limits, retries and reports, by how
many values they take. None chooses tests, so each is accepted even if its plugin is absent."""

_IDLE_MARKERS = "no_cover", "xdist_group", "random_order", "timeout", "flaky"
"""The markers of the same plugins."""


class Plugin:
    """Takes pytest's loop over."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        self._sources: dict[str, str] = {}  # by the id of a collector
        self._errors: list[BaseException] = []
        self._failed_subtests: list[str] = []
        self.came_to_the_tests = False

    def pytest_load_initial_conftests(
        self, early_config: Any, parser: Any, args: list[str]
    ) -> Iterator[None]:
        _override(early_config.known_args_namespace)  # pytest-cov starts this early.
        yield
        unknown = parser.parse_known_and_unknown_args(args)[1]
        flags = {word.partition("=")[0] if word[:2] == "--" else word[:2] for word in unknown}
        group = parser.getgroup("fuzzvm")
        for values, names in _IDLE_FLAGS.items():
            arity = {"nargs": values} if values else {"action": "store_true"}
            for flag in flags.intersection(names.split()):
                # The public method refuses short flags such as xdist's `-n`.
                group._addoption(flag, dest=f"idle {flag}", **arity)

    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        _override(config.option)
        yield

    def pytest_configure(self, config: Any) -> None:
        for name in _IDLE_MARKERS:
            config.addinivalue_line("markers", name)

    def pytest_ignore_collect(self, collection_path: Any, config: Any) -> bool | None:
        request = self._session.request
        if os.path.relpath(collection_path, request["cwd"]) in request["ignored"]:
            return True
        # Importing a module for its doctests runs it, so one that has none is left alone.
        is_module = collection_path.suffix == ".py" and collection_path.name != "__init__.py"
        if request["doctests"] and is_module and collection_path.is_file():
            is_test = any(map(collection_path.match, config.getini("python_files")))
            return (not is_test and b">>>" not in collection_path.read_bytes()) or None
        return None

    def pytest_collectstart(self, collector: Any) -> None:
        if collector.parent:
            self._sources[collector.nodeid] = source = self._source_of(collector)
            self._session.say("importing", source)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            reason = report.longreprtext.strip().split("\n")[-1].removeprefix("E ").strip()
            source = self._sources.get(report.nodeid, ".")
            self._session.add_bad_import(source, report.outcome, reason)

    def pytest_deselected(self, items: list[Any]) -> None:
        self._session.say("deselected", [self._source_of(item) for item in items])

    def pytest_runtest_makereport(self, call: Any) -> None:
        if call.excinfo:
            self._errors.append(call.excinfo.value)

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Only subtests come this way, since `_run` logs no report of its own."""
        if report.failed:
            self._failed_subtests.append(ascii(report.head_line))

    def pytest_runtestloop(self, session: Any) -> bool:
        self.came_to_the_tests = True
        session.config.option.tbstyle = "line"  # Nobody reads the tracebacks, and they are slow.
        if reporter := session.config.pluginmanager.get_plugin("terminalreporter"):
            # Its progress marks and live logs would pass for a test's output.
            reporter._tw._file = open(os.devnull, "w")  # noqa: SIM115
        for item in session.items:
            source = self._source_of(item)
            name = f"{source}::{item.nodeid.partition('::')[2] or item.name}"
            self._session.add_test(source, name, item)
        if self._session.request.get("recipe"):
            self._note_modules()
        self._session.follow_plan(self._run)
        return True

    def _run(self, item: Any) -> tuple[str, str]:
        try:  # This tears down what the test before had, and this one does not share.
            item.session._setupstate.teardown_exact(item)
        except BaseException as error:
            print(describe(error))
        protocol = sys.modules["_pytest.runner"].runtestprotocol
        outcomes = {report.outcome for report in protocol(item, log=False, nextitem=item.parent)}
        errors, subtests = self._errors, self._failed_subtests
        self._errors, self._failed_subtests = [], []
        if subtests or "failed" in outcomes:
            return "failed", "; ".join([*map(describe, errors), *subtests])
        return "skipped" if "skipped" in outcomes else "passed", ""

    def _source_of(self, node: Any) -> str:
        return str(os.path.relpath(node.path, self._session.request["cwd"]))

    def _note_modules(self) -> None:
        """Note the modules that pytest has imported for each source, the conftests first."""
        request = self._session.request
        files = {name: getattr(each, "__file__", None) for name, each in [*sys.modules.items()]}
        conftests = [name for name in files if name.rpartition(".")[2] == "conftest"]
        for source, *_ in request["plan"]:
            path = os.path.join(request["cwd"], source)
            own = [name for name, file in files.items() if file == path]
            self._session.modules_of[source] = conftests + own


def _override(options: Any) -> None:
    vars(options).update({name: _OVERRIDES[name] for name in _OVERRIDES.keys() & vars(options)})


def _import_pytest(bytecode: str | None) -> Any:
    """Compiling pytest takes longer than most suites, so each build keeps its bytecode."""
    before = sys.pycache_prefix, sys.dont_write_bytecode
    if bytecode:
        sys.pycache_prefix, sys.dont_write_bytecode = bytecode, False
    try:
        pytest = importlib.import_module("pytest")
        for name in sys.modules["_pytest.config"].default_plugins:
            importlib.import_module(f"_pytest.{name}")
        return pytest
    finally:
        sys.pycache_prefix, sys.dont_write_bytecode = before


def drive(session: "Session") -> None:
    request = session.request
    session.enter_project()
    pytest = _import_pytest(request["bytecode"].get(os.path.realpath(sys.executable)))
    for wrapper in Plugin.pytest_load_initial_conftests, Plugin.pytest_cmdline_main:
        pytest.hookimpl(hookwrapper=True, tryfirst=True)(wrapper)
    arguments = [word for name in _SWITCHED_OFF for word in ("-p", f"no:{name}")]
    arguments += "--capture=no", "--assert=plain", "--continue-on-collection-errors", "--rootdir=."
    arguments += "-o", "cache_dir=.pytest_cache", "-o", "required_plugins="
    arguments += "-W", "ignore::pytest.PytestConfigWarning"  # The settings of absent plugins.
    arguments += ["--doctest-modules"] * request["doctests"]
    if int(pytest.__version__.partition(".")[0]) >= 9:
        arguments += "-o", "strict_config=false"
    arguments += [f"./{source}" for source in request["sources"]]
    session.start_collecting()
    plugin = Plugin(session)
    status = pytest.main(arguments, [plugin])
    if not plugin.came_to_the_tests:
        session.give_up(_complaint(session.output()) or f"pytest exits with status {status:d}")


def _complaint(output: str) -> str:
    """Return the line of pytest's output that says why it stopped."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    starts = "E ", "ERROR:", "INTERNALERROR>"
    errors = [line for line in lines if line.startswith(starts) or ": error: " in line]
    return (errors or lines or [""])[-1].removeprefix("E ").rpartition(": error: ")[2].strip()
