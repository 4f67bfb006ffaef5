"""Keeps generated programs from writing files, starting processes and using the network.

An attempt raises PermissionError, on every engine alike. This guards against the accidents of
mutation. It is no sandbox for hostile code: a program can read whatever the user can.
"""

import errno
import os
import sys

try:
    from fuzzvm.worker import seccomp
except (ImportError, AttributeError):  # no ctypes, or a C library that is not Linux's
    seccomp = None  # type: ignore[assignment]

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_REFUSED_EVENTS = frozenset(
    """
    os.chflags os.chmod os.chown os.link os.mkdir os.remove os.removexattr os.rename os.rmdir
    os.setxattr os.symlink os.truncate os.utime sqlite3.connect syslog.syslog
    os.exec os.fork os.forkpty os.kill os.killpg os.posix_spawn os.spawn os.system
    subprocess.Popen _posixsubprocess.fork_exec ctypes.dlopen
    socket.bind socket.connect socket.getaddrinfo socket.gethostbyaddr socket.gethostbyname
    socket.getnameinfo socket.sendmsg socket.sendto
    """.split()  # noqa: SIM905
)


def confine() -> None:
    """Confine this process for good: by the kernel if possible, else by an audit hook."""
    if not (seccomp and seccomp.install(may_exec=False)):
        refuse_by_audit()


def confine_across_exec() -> None:
    """Confine the program that this process is about to become. Only the kernel can."""
    if seccomp:
        seccomp.install(may_exec=True)


def refuse_by_audit() -> None:
    """Slower than the kernel, and blind to native code that raises no audit event."""
    refusal = PermissionError

    def hook(event: str, arguments: tuple[int, ...]) -> None:
        if event in _REFUSED_EVENTS or (event == "open" and arguments[2] & _WRITING):
            raise refusal(errno.EPERM, os.strerror(errno.EPERM))

    sys.addaudithook(hook)
