"""A Linux system call filter that lets a process compute, read and signal itself, and no more.

Any other call fails with EPERM. The filter passes to threads and across `exec`, holds for native
code too, and is invisible to the interpreter. The numbers are those of x86-64.
"""

import ctypes
import errno
import os
import struct
import sys

# fmt: off
_HARMLESS = {
    # Descriptors that are open already, and pipes to oneself.
    "read": 0, "write": 1, "readv": 19, "writev": 20, "pread64": 17, "close": 3, "lseek": 8,
    "dup": 32, "dup2": 33, "dup3": 292, "fcntl": 72, "pipe": 22, "pipe2": 293, "socketpair": 53,
    "recvfrom": 45, "getsockname": 51, "poll": 7, "ppoll": 271, "select": 23, "pselect6": 270,
    "epoll_create1": 291, "epoll_ctl": 233, "epoll_wait": 232, "epoll_pwait": 281,
    # Looking at files.
    "stat": 4, "fstat": 5, "lstat": 6, "newfstatat": 262, "statx": 332, "statfs": 137,
    "fstatfs": 138, "access": 21, "faccessat": 269, "readlink": 89, "readlinkat": 267,
    "getdents64": 217, "getcwd": 79, "chdir": 80,
    # Memory.
    "brk": 12, "mmap": 9, "mremap": 25, "mprotect": 10, "munmap": 11, "madvise": 28,
    # Signals and clocks.
    "rt_sigaction": 13, "rt_sigprocmask": 14, "rt_sigreturn": 15, "rt_sigpending": 127,
    "rt_sigtimedwait": 128, "sigaltstack": 131, "restart_syscall": 219, "pause": 34, "alarm": 37,
    "getitimer": 36, "setitimer": 38, "nanosleep": 35, "clock_nanosleep": 230, "time": 201,
    "clock_gettime": 228, "clock_getres": 229, "gettimeofday": 96, "times": 100, "getrusage": 98,
    # The process and its threads.
    "futex": 202, "set_robust_list": 273, "set_tid_address": 218, "rseq": 334, "arch_prctl": 158,
    "sched_yield": 24, "sched_getaffinity": 204, "exit": 60, "exit_group": 231, "getpid": 39,
    "getppid": 110, "gettid": 186, "getuid": 102, "geteuid": 107, "getgid": 104, "getegid": 108,
    "getrlimit": 97, "getrandom": 318, "uname": 63, "sysinfo": 99,
}
# fmt: on
_OPEN, _OPENAT, _IOCTL, _SENDTO, _PRLIMIT = 2, 257, 16, 44, 302
_CLONE, _CLONE3, _EXECVE, _KILL, _TGKILL, _SECCOMP = 56, 435, 59, 62, 234, 317

_X86_64 = 0xC000003E
_CLONE_THREAD = 0x10000
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_HARMLESS_IOCTLS = {"TCGETS": 0x5401, "FIONBIO": 0x5421, "FIONCLEX": 0x5450, "FIOCLEX": 0x5451}
_NO_NEW_PRIVILEGES, _SET_FILTER = 38, 1
_KEEP_SPECULATION = 4  # or else older kernels slow the process down

_libc = ctypes.CDLL(None)
_prctl, _syscall = _libc.prctl, _libc.syscall


def _instruction(code: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    """Return one instruction of classic BPF, whose input here is a `struct seccomp_data`."""
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, operand)


_LOAD, _AND, _IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_CALL, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW = _instruction(_RETURN, 0x7FFF0000)
_REFUSE = _instruction(_RETURN, 0x50000 | errno.EPERM)
_DISOWN = _instruction(_RETURN, 0x50000 | errno.ENOSYS)


def _when(value: int, then: bytes) -> bytes:
    return _instruction(_IF_EQUAL, value, skip_if_false=len(then) // len(_ALLOW)) + then


def _only_with(argument: int, *values: int, mask: int = 0xFFFFFFFF) -> bytes:
    load = _instruction(_LOAD, _ARGUMENTS + 8 * argument) + _instruction(_AND, mask)
    return load + b"".join([_when(value, _ALLOW) for value in values]) + _REFUSE


_PREAMBLE = b"".join(
    [
        # A filter that reads an argument first is not tried out on every call when it is installed.
        _instruction(_LOAD, _ARGUMENTS),
        _instruction(_LOAD, _ARCHITECTURE),
        _instruction(_IF_EQUAL, _X86_64, skip_if_true=1) + _REFUSE,
        _instruction(_LOAD, _CALL),
    ]
)
_STANDING_RULES = _PREAMBLE + b"".join(
    [
        *[_when(call, _ALLOW) for call in _HARMLESS.values()],
        _when(_OPEN, _only_with(1, 0, mask=_WRITING)),
        _when(_OPENAT, _only_with(2, 0, mask=_WRITING)),
        _when(_IOCTL, _only_with(1, *_HARMLESS_IOCTLS.values())),
        _when(_SENDTO, _only_with(5, 0)),  # no address, so to the other end of a pair
        _when(_PRLIMIT, _only_with(0, 0)),
        _when(_CLONE, _only_with(0, _CLONE_THREAD, mask=_CLONE_THREAD)),
        _when(_CLONE3, _DISOWN),  # its flags are out of a filter's sight; libc then uses `clone`
    ]
)


def allow_only_computing(*, may_exec: bool) -> bool:
    """Filter this process's calls for good. Return whether the system could."""
    execve = _when(_EXECVE, _ALLOW if may_exec else _REFUSE)
    return _install(_STANDING_RULES + _signal_rules() + execve + _REFUSE)


def allow_signals_only_to_itself() -> bool:
    """Filter only the calls that send signals, for a kernel whose Landlock does not cover them."""
    return _install(_PREAMBLE + _signal_rules() + _ALLOW)


def _signal_rules() -> bytes:
    to_itself = _only_with(0, os.getpid())
    return _when(_KILL, to_itself) + _when(_TGKILL, to_itself)


def _install(rules: bytes) -> bool:
    if sys.platform != "linux" or os.uname().machine != "x86_64" or sys.maxsize < 2**32:
        return False
    code = ctypes.c_char_p(rules)
    program = struct.pack("HP", len(rules) // len(_ALLOW), ctypes.c_void_p.from_buffer(code).value)
    word = ctypes.c_long
    return not (
        _prctl(_NO_NEW_PRIVILEGES, word(1), word(0), word(0), word(0))
        or _syscall(word(_SECCOMP), word(_SET_FILTER), word(_KEEP_SPECULATION), program)
    )
