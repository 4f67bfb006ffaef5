"""Starts a process that can change nothing outside a scratch folder, and nor can its children.

On Linux that takes Landlock for paths and signals, and a system call filter for what Landlock has
no rule for. Both bind only the thread that asks for them, and the processes that it starts.
"""

import errno
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from fuzzvm.targets import processes
from fuzzvm.worker import landlock

# No path rule covers these. They succeed and do nothing, so that `shutil.copy` works.
_METADATA = """
    chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes utimensat futimesat
    setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat
"""
_REFUSED = """
    io_uring_setup pidfd_send_signal rt_sigqueueinfo setpriority sched_setscheduler ioprio_set
    shmget shmctl semget semctl msgget msgctl add_key keyctl bpf
    reboot sethostname setdomainname settimeofday clock_settime clock_adjtime adjtimex
    swapon swapoff acct init_module finit_module delete_module
"""
_SET_FILE_FLAGS = 0x40086602, 0x401C5820  # ioctls
_MACOS_PROFILE = """
(version 1) (allow default) (deny network* file-write* signal)
(allow file-write* (subpath (param "SCRATCH")) (literal "/dev/null"))
(allow signal (target same-sandbox))
"""


class Scratch:
    """A temporary folder that goes when this process does, however it ends."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="fuzzvm-")).resolve()
        self._cleaner = subprocess.Popen(
            ["/bin/sh", "-c", 'read _; command -p rm -rf "$0"', self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def empty(self) -> None:
        for entry in os.scandir(self.path):
            if entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry, ignore_errors=True)
            else:
                os.unlink(entry)

    def close(self) -> None:
        self._cleaner.communicate(b"\n")


def start(
    command: Sequence[Any], env: Mapping[str, str], scratch: Path, **streams: Any
) -> subprocess.Popen[bytes]:
    """Like `processes.start`. The worker is told what is covered, and refuses to leave a gap."""

    def popen(covered: str, *wrapper: str) -> subprocess.Popen[bytes]:
        variables = {**env, "TMPDIR": str(scratch), "FUZZVM_SANDBOX": covered}
        return processes.start([*wrapper, *command], variables, **streams)

    if sys.platform == "darwin" and shutil.which("sandbox-exec"):
        return popen("files signals", "sandbox-exec", f"-DSCRATCH={scratch}", "-p", _MACOS_PROFILE)
    with ThreadPoolExecutor(1) as thread:
        process = thread.submit(lambda: popen(_confine_this_thread(scratch))).result()
    processes.forbid_core_dumps(process.pid)  # which that thread was no longer allowed to
    return process


def _confine_this_thread(scratch: Path) -> str:
    if not (version := landlock.version()):
        return ""
    try:
        import pyseccomp as seccomp  # type: ignore[import-untyped]
    except RuntimeError:  # there is no libseccomp
        return ""

    refuse, argument = seccomp.ERRNO(errno.EPERM), seccomp.Arg
    rules: list[tuple[Any, ...]] = [(seccomp.ERRNO(0), name) for name in _METADATA.split()]
    rules += [(refuse, name) for name in _REFUSED.split()]
    rules += [(refuse, "ioctl", argument(1, seccomp.EQ, each)) for each in _SET_FILE_FLAGS]
    rules += [(refuse, "prlimit64", argument(0, seccomp.NE, 0))]
    if version >= landlock.COVERS_SOCKETS:
        rules += [(refuse, "socket", argument(0, seccomp.NE, socket.AF_UNIX))]
    else:
        rules += [(refuse, "socket")]
    if version < landlock.COVERS_TRUNCATION:
        truncating = seccomp.MASKED_EQ, os.O_ACCMODE | os.O_TRUNC, os.O_RDONLY | os.O_TRUNC
        rules += [(refuse, "truncate"), (refuse, "openat", argument(2, *truncating))]

    calls = seccomp.SyscallFilter(seccomp.ALLOW)
    for action, name, *conditions in rules:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:  # or newer than the library
            calls.add_rule(action, name, *conditions)
    with suppress(OSError):
        landlock.restrict(str(scratch))
        calls.load()
        return "files signals" if version >= landlock.COVERS_SIGNALS else "files"
    return ""
