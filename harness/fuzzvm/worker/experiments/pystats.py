"""Notes what a build with `--enable-pystats` has counted while the script ran."""

import os
import re
import resource
import sys
import tempfile
from collections.abc import Callable

from fuzzvm.worker.experiments import ProgramRun, note

_WANTED = r"^ *((?:opcode\[\w+\]\.spec|Optimization |Executors |unsupported_).*?) ?: (\d+)$"


def start(run: ProgramRun) -> None:
    on, off, clear, dump = (vars(sys)[f"_stats_{name}"] for name in ("on", "off", "clear", "dump"))

    def finish() -> None:
        off()
        with tempfile.TemporaryFile() as file:
            _dump_to(file.fileno(), dump)
            file.seek(0)
            found = re.findall(_WANTED, file.read().decode(), re.MULTILINE)
        note("pystats", {name: int(count) for name, count in found})
        stop()

    def stop() -> None:
        off()
        clear()  # or else CPython would write them out as it exits

    os.register_at_fork(after_in_child=stop)
    run.at_exit(finish)
    clear()
    on()


def _dump_to(descriptor: int, dump: Callable[[], object]) -> None:
    """CPython writes into the user's folder of statistics, and to stderr if it can open no file."""
    stderr, limits = os.dup(2), resource.getrlimit(resource.RLIMIT_NOFILE)
    os.dup2(descriptor, 2)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        dump()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        os.dup2(stderr, 2)
