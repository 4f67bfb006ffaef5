"""Calls functions of the harness's inside the target, in a confined process.

It is for the generator, which finds out what a build offers by reflection.
"""

import os
import resource
import signal
import sys
import time
from importlib import import_module
from typing import NoReturn

from fuzzvm.worker.confinement import confine, is_available
from fuzzvm.worker.protocol import Calls, Reply, receive, send


def serve() -> NoReturn:
    """Answer the `Calls` on stdin with replies on stdout, until stdin closes."""
    with open(os.dup(0), "rb") as jobs, open(os.dup(1), "wb") as replies:
        os.dup2(nowhere := os.open(os.devnull, os.O_RDWR), 0)
        os.dup2(nowhere, 1)
        if sys.platform != "linux":  # there it takes more: see `targets.processes`
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if is_confined := is_available():
            confine()
        while isinstance(job := receive(jobs), Calls):
            results = []
            for arguments in job.work if is_confined else ():
                function = getattr(import_module(job.module), job.function)
                signal.setitimer(signal.ITIMER_PROF, job.limits.seconds)  # which is fatal
                results.append(function(*arguments))
            refused = bool(job.work) and not is_confined
            send(replies, Reply((), time.process_time(), refused, tuple(results)))
    os._exit(0)  # at once, as the functions may have left timers running
