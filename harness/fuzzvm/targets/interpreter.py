"""Turns what a user typed after `--target` into an interpreter."""

import hashlib
import json
import os
import re
import shlex
import shutil
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from fuzzvm.errors import BuildChanged, InputError
from fuzzvm.targets import cache, processes, sanitizers

DEFAULT_TARGET = "3.15"
"""The newest series that the VM supports."""

_OLDEST = (3, 11)
_EXECUTABLES = "python.exe", "python", "bin/python3"  # in a build directory, or under a prefix
_JIT_FLAG = re.compile(r"--enable-experimental-jit(?!=no)")
_JIT_BY_DEFAULT = re.compile(r"--enable-experimental-jit(?:=yes|=interpreter)?(?!\S)")

# Runs on any Python, so that one which is too old can be told so.
_IDENTIFY = """
import sys; sys.path[:] = filter(None, sys.path)
import json, os, platform, sysconfig
print(json.dumps([platform.python_implementation(), sys.version_info[:3],
                  platform.python_version(), sys.version, getattr(sys, "abiflags", ""),
                  sys.executable, sysconfig.get_config_vars("CFLAGS", "PY_CORE_CFLAGS"),
                  sysconfig.get_config_var("CONFIG_ARGS"), getattr(sys, "_git", [""])[-1],
                  os.path.dirname(os.__file__), sysconfig.get_config_var("srcdir"),
                  sysconfig.get_config_vars("LIBDIR", "INSTSONAME"), sys.path]))
"""


class CannotStart(InputError):
    """An executable that did not describe itself. It may be no Python, or a broken one."""

    def __init__(self, path: Path, complaint: str) -> None:
        super().__init__(path, complaint)
        self.path = path

    def __str__(self) -> str:
        return f"target {self.path} is not CPython, or cannot start: {self.args[1]}"


@dataclass(frozen=True)
class Target:
    """A CPython under test."""

    path: Path
    version: tuple[int, int, int]
    release: str
    """Such as `3.14.2`, `3.14.2t`, `3.13.15+` or `3.16.0a2+dev`."""
    banner: str
    """What `python -VV` says."""
    free_threaded: bool
    debug: bool
    env: tuple[tuple[str, str], ...] = ()
    """Additions to the environment: the user's, and those that a sanitized build needs."""
    options: tuple[str, ...] = ()
    """The user's `-X` options."""
    configure: str | None = None
    """The arguments of `./configure`."""
    commit: str | None = None
    """Known only to a build that was made in a checkout."""
    library: str = field(default="", compare=False)
    """The folder of its standard library."""
    source: Path | None = field(default=None, compare=False)
    """The tree that it was built from, if that is still there."""
    binaries: tuple[Path, ...] = field(default=(), compare=False)
    import_path: tuple[str, ...] = field(default=(), compare=False)
    """Its `sys.path`, without the current folder."""
    stamps: tuple[tuple[Path, tuple[int, ...]], ...] = field(default=(), compare=False)
    """Each binary with what `_stamp` said of it when the target was identified."""

    @property
    def series(self) -> tuple[int, int]:
        return self.version[:2]

    @property
    def starts_with_jit(self) -> bool:
        """Whether its JIT is on unless a variable says otherwise. In a release it is off."""
        return bool(_JIT_BY_DEFAULT.search(self.configure or ""))

    @property
    def has_jit_flag(self) -> bool:
        """Whether it was configured to have a JIT, be that on or off by default."""
        return bool(_JIT_FLAG.search(self.configure or ""))

    @property
    def is_fetched(self) -> bool:
        return self.path.is_relative_to(cache.folder() / "targets")

    def require_unchanged(self) -> None:
        for path, stamp in self.stamps:
            if _stamp(path) != stamp:
                raise BuildChanged(f"{path} changed while it was under test: run the command again")

    @cached_property
    def identity(self) -> str:
        """Tells builds of one version apart. Empty for a fetched release, of which there is one."""
        if self.is_fetched:
            return ""
        digest = hashlib.sha256()
        for path in self.binaries:
            digest.update(path.read_bytes())
        return "-".join(filter(None, (self.commit, digest.hexdigest()[:12])))

    @property
    def flags(self) -> tuple[str, ...]:
        return tuple(f"-X{option}" for option in self.options)

    def environment(self) -> dict[str, str]:
        return _environment(dict(self.env))


def resolve(spec: str, env: Mapping[str, str] | None = None) -> Target:
    """Find the interpreter that a path, a command or a version names, fetching it if need be."""
    if cache.is_version(spec):
        return identify(cache.provide(spec), env)
    path = locate(spec)
    if not path.exists():
        raise InputError(f"target {spec} is not a file, a command or a version such as 3.14")
    if path.is_dir():
        inside = (path / name for name in _EXECUTABLES if (path / name).is_file())
        if (path := next(inside, path)).is_dir():
            raise InputError(f"target {spec!r} is a folder that holds no built python")
    return identify(path, env)


def locate(spec: str) -> Path:
    """The path that a path or a command stands for."""
    command = shutil.which(spec) if os.sep not in spec else None
    return Path(command or spec).expanduser().absolute()


def identify(path: Path, env: Mapping[str, str] | None = None) -> Target:
    env = dict(env or {})
    for name, value in env.items():
        if not name or "=" in name or "\0" in name + value:
            raise InputError(f"{name!r} cannot be set to {value!r} in an environment")
    try:
        answer = processes.ask(path, ["-c", _IDENTIFY], _environment(env))
    except OSError as error:
        raise InputError(f"target {path} cannot be run: {error.strerror}") from None
    try:
        *facts, library, source, shared, import_path = json.loads(answer.stdout.splitlines()[-1])
        name, version, release, banner, flags, executable, cflags, configure, commit = facts
    except (IndexError, TypeError, ValueError):
        complaint = answer.stderr.decode(errors="replace").strip().partition("\n")[0]
        complaint = textwrap.shorten(complaint, 120, placeholder=" ...")
        raise CannotStart(path, complaint or "it gives no answer") from None
    if name != "CPython":
        raise InputError(f"target {path} is {name}, not CPython")
    if tuple(version) < _OLDEST:
        raise InputError(f"target {path} is Python {release}; specialization began with 3.11")
    path, source = Path(executable or path), Path(source or "")  # past any wrapper script
    libraries = [Path(folder or "", shared[1] or "") for folder in (path.parent, shared[0])]
    binaries = path, *[each for each in libraries if each.is_file() and each.suffix != ".a"][:1]
    return Target(
        path=path,
        library=library,
        import_path=tuple(import_path),
        source=source if source.is_absolute() and (source / "Python").is_dir() else None,
        binaries=binaries,
        stamps=tuple((each, _stamp(each)) for each in binaries),
        version=tuple(version),
        release=release + "t" * ("t" in flags),
        banner=f"Python {banner}",
        free_threaded="t" in flags,
        debug="d" in flags,
        env=tuple((env | sanitizers.for_reproducers(str(cflags), env)).items()),
        configure=_respaced(configure or "") or None,
        commit=commit or None,
    )


def _stamp(path: Path) -> tuple[int, ...]:
    """Return numbers that a linker changes, and that are cheap enough to ask before each run."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _respaced(arguments: str) -> str:
    """`configure` records each argument in quotes, and conda-forge drops the spaces between."""
    quoted = re.findall(r"'((?:[^']|'\\'')*?)'(?!\\'')", arguments)
    return shlex.join(each.replace("'\\''", "'") for each in quoted) or arguments.strip()


def _environment(additions: Mapping[str, str]) -> dict[str, str]:
    """The harness's environment, less what was meant for the harness's own Python."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    env = {**inherited, "PYTHONHASHSEED": "0", **additions}
    return env | sanitizers.for_running(inherited, additions)
