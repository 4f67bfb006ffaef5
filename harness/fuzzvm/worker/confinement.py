"""What a fork does to itself before it runs code that fuzzvm made up.

The harness starts the server in a sandbox where it can: see `targets.sandbox`. This adds what only
the fork can do, and makes sure that the two together leave no gap. A refused call raises
PermissionError, on every engine alike. It guards against accidents: code can read what you can.
"""

import os

try:
    from fuzzvm.worker import landlock, seccomp
except (ImportError, AttributeError):  # no ctypes, or a C library that is not Linux's
    landlock = seccomp = None  # type: ignore[assignment]

_COVERED = os.environ.pop("FUZZVM_SANDBOX", "").split()


def confine(*, may_exec: bool = False) -> None:
    """Allow only computing and reading, which is all that a generated program needs."""
    if not (seccomp and seccomp.allow_only_computing(may_exec=may_exec)):
        _require("files", "signals")


def confine_script() -> None:
    """Confine a candidate of a script, which may use its scratch folder and start processes."""
    if "files" not in _COVERED:
        confine(may_exec=True)
    elif landlock and landlock.version() >= landlock.COVERS_SIGNALS:
        landlock.restrict(os.environ["TMPDIR"])  # again, which puts the server out of reach as well
    elif not (seccomp and seccomp.allow_signals_only_to_itself()):
        _require("signals")


def is_available() -> bool:
    """Return whether both kinds of confinement work here, by trying them in a fork."""
    if (pid := os.fork()) == 0:
        try:
            confine_script()
            confine()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0


def _require(*needs: str) -> None:
    if missing := set(needs).difference(_COVERED):
        raise RuntimeError(f"nothing confines {' or '.join(missing)} here")
