"""Runs a file the way `python FILE` does, on any engine."""

import builtins
import marshal
import os
import sys

from fuzzvm.worker.shuffling import extra_frames, run_shuffled
from fuzzvm.worker.snapshot import make_snapshot
from fuzzvm.worker.stack import starter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType
    from typing import NoReturn

    from fuzzvm.worker.engines import Engine
    from fuzzvm.worker.protocol import Experiment

globals()["__builtins__"] = dict(vars(builtins))  # the script may replace any of them

_WORKER_FOLDER = os.path.dirname(__file__)


def main(engine: "Engine", preloaded: frozenset[str], role: str, arguments: list[str]) -> None:
    """Run a script in a process of its own.

    `run REPORT INCLUDE TRACE FILE ARG...` is for a user, who sees the streams. `capture REPORT
    REQUEST` is for a comparison. REPORT and REQUEST are file descriptors.
    """
    if role == "run":
        report, include, trace, *argv = arguments
        engine.trace = sys.stderr if trace else None
        run(
            engine,
            preloaded,
            int(report),
            argv=argv,
            include=tuple(include.split()),
            captured=False,
        )
    else:
        with open(int(arguments[1]), "rb") as stream:
            request = marshal.load(stream)
        run(engine, preloaded, int(arguments[0]), **request)


def run(
    engine: "Engine",
    preloaded: frozenset[str],
    report: int,
    *,
    argv: list[str],
    module: str | None = None,
    include: tuple[str, ...] = (),
    source: bytes | None = None,
    prelude: str = "",
    heap_seed: int = 0,
    budget: int | None = None,
    sampling: str = "",
    experiments: "tuple[Experiment, ...]" = (),
    captured: bool = True,
) -> "NoReturn":
    """Run the script, write the outcome's fields to `report`, and raise SystemExit."""
    path = os.path.abspath(argv[0])
    if source is None:
        with open(path, "rb") as stream:
            source = stream.read()
    engine.budget, engine.sampling, start = budget, sampling, run_shuffled
    engine.include, engine.start_on_stack = include, starter(extra_frames(heap_seed))
    if sampling:
        from fuzzvm.worker.sampling import run_in_one_chunk as start
    if experiments:
        from fuzzvm.worker.experiments import ProgramRun

        engine.program_run = ProgramRun(experiments, source)
    namespace = _become_main(path, argv, preloaded, module)
    sys.dont_write_bytecode |= captured
    snapshot = make_snapshot(path)
    write, process, own_process = os.write, os.getpid, os.getpid()
    set_limit, get_limit, limit = sys.setrecursionlimit, sys.getrecursionlimit, 1000

    failure: BaseException | None = None
    try:
        if prelude:
            exec(prelude, {})
        if module:
            _enter_module(module, namespace)
        code = compile(source, path, "exec", dont_inherit=True)
        start(heap_seed, lambda: engine.execute(code, namespace))
    except BaseException as error:
        failure = error

    set_limit(max(limit, get_limit()))
    exits = issubclass(type(failure), SystemExit)
    fields = {
        "exception": None if failure is None or exits else snapshot(failure),
        "abstention": engine.abstention,
        "instructions": engine.instructions,
        "profile": engine.profile,
    }
    if process() == own_process:  # not a fork that the script made
        try:  # noqa: SIM105
            write(report, marshal.dumps(fields, 4))
        except OSError:
            pass  # the script has closed it; status and streams remain to be compared
    if failure is None:
        raise SystemExit(0)
    if exits:
        raise failure
    # The harness has the snapshot. A traceback's text would add the depth of a recursion.
    if not captured or sys.excepthook is not sys.__excepthook__:
        failure.__traceback__ = _without_worker(failure.__traceback__)
        sys.excepthook(type(failure), failure, failure.__traceback__)
    raise SystemExit(130 if issubclass(type(failure), KeyboardInterrupt) else 1)


def _become_main(
    path: str, argv: list[str], preloaded: frozenset[str], module: str | None
) -> dict[str, object]:
    """Set up `sys` for the script and return its globals."""
    folder = os.getcwd() if module else os.path.dirname(os.path.realpath(path))
    sys.argv[:] = argv
    sys.orig_argv[1:] = argv
    if not sys.flags.safe_path:
        sys.path.insert(0, folder)
        # A sibling named like a module that only the worker needed must still be found.
        for name in sys.modules.keys() - preloaded:
            top = name.partition(".")[0]
            stem = os.path.join(folder, top)
            if top not in ("fuzzvm", "refvm", *sys.builtin_module_names) and (
                os.path.isfile(stem + ".py") or os.path.isfile(os.path.join(stem, "__init__.py"))
            ):
                del sys.modules[name]

    boot = sys.modules["fuzzvm.worker.boot"] = sys.modules["__main__"]
    sys.modules["__main__"] = type(sys)("__main__")
    namespace = vars(sys.modules["__main__"])
    for name in ("__annotations__", "__builtins__", "__file__", "__cached__"):
        if name in vars(boot):  # which of them a main module starts with depends on the version
            namespace[name] = vars(boot)[name]
    namespace["__file__"] = path
    namespace["__loader__"] = type(vars(boot)["__loader__"])("__main__", path)
    return namespace


def _enter_module(name: str, namespace: dict[str, object]) -> None:
    """Do what `-m` adds: import the module's package, and say where the module is from."""
    from importlib.util import find_spec

    spec = find_spec(name)
    assert spec is not None
    namespace.update(__spec__=spec, __package__=spec.parent, __loader__=spec.loader)


def _without_worker(entry: "TracebackType | None") -> "TracebackType | None":
    while entry is not None and entry.tb_frame.f_code.co_filename.startswith(_WORKER_FOLDER):
        entry = entry.tb_next
    return entry
