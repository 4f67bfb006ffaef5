"""Runs a script on one engine with the user's own streams."""

import marshal
import signal
import subprocess
import tempfile
from collections.abc import Sequence

from fuzzvm.targets.engines import Engine
from fuzzvm.targets.interpreter import Target
from fuzzvm.targets.processes import forbid_core_dumps, tether
from fuzzvm.worker.protocol import Ending, Outcome


def run_in_foreground(
    target: Target,
    engine: Engine,
    argv: Sequence[str],
    *,
    include: Sequence[str] = (),
    trace: bool = False,
    timeout: float | None = None,
) -> Outcome:
    # The script stays in our process group, which is the terminal's.
    with tempfile.TemporaryFile() as report, tether(with_group=False) as tie:
        options = str(report.fileno()), " ".join(include), "trace" * trace
        process = subprocess.Popen(
            [target.path, *target.flags, *engine.arguments("run"), *options, *argv],
            env=engine.environment(target),
            pass_fds=[report.fileno()],
            preexec_fn=tie,
        )
        forbid_core_dumps(process.pid)
        # A terminal sends Ctrl-C to the script as well, and it is the script's to handle.
        interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        terminate = signal.signal(signal.SIGTERM, lambda number, _: process.send_signal(number))
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            return Outcome(Ending.TIME)
        finally:
            signal.signal(signal.SIGINT, interrupt)
            signal.signal(signal.SIGTERM, terminate)
        report.seek(0)
        written = report.read()
    fields = marshal.loads(written) if written else {}
    return Outcome(Ending.CRASH if status < 0 else Ending.FINISHED, status, **fields)
