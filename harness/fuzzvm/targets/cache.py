"""The user's cache of interpreters: builds fetched from conda-forge, and paths they added."""

import asyncio
import hashlib
import os
import re
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs
from filelock import FileLock

from fuzzvm.errors import InputError
from fuzzvm.targets.published import linger_at_exit, numbers

if TYPE_CHECKING:
    from rattler import RepoDataRecord

_VERSION = re.compile(r"(?:(?:c?python|py)[-@ ]?)?v?(\d+\.\d+(?:\.\d+)?t?)", re.IGNORECASE)
_COMPLETE = ".fuzzvm-complete"  # written last: a folder without it is an interrupted fetch
_ADVICE = "to use an interpreter that you have, pass its path: --target /path/to/python"


def folder() -> Path:
    return Path(os.environ.get("FUZZVM_CACHE") or platformdirs.user_cache_dir("fuzzvm")).absolute()


def is_version(spec: str) -> bool:
    """Such as `3.14`, `v3.14.8` or `cpython-3.14t`. `python3.14` too, unless it is a command."""
    if not _VERSION.fullmatch(spec):
        return False
    return spec[0].isdigit() or not (shutil.which(spec) or os.path.isfile(spec))


def releases() -> list[str]:
    """The fetched releases, oldest first."""
    names = [marker.parent.name for marker in folder().glob(f"targets/*/{_COMPLETE}")]
    return sorted(filter(is_version, names), key=numbers)


def executable(release: str) -> Path:
    return folder() / "targets" / release / "bin" / "python"


def provide(spec: str) -> Path:
    """The newest cached release that matches `spec`, else the newest that can be fetched."""
    matching = [release for release in releases() if _matches(release, spec)]
    return executable(matching[-1]) if matching else fetch(spec)


def fetch(spec: str) -> Path:
    """Install the newest release that matches `spec`, unless it is there already."""
    spec = _bare(spec)
    if spec in releases():
        return executable(spec)
    if numbers(spec)[:2] < (3, 11):
        raise InputError(f"target {spec} is too old: specialization began with 3.11")
    try:
        # One lock for all releases, since they share rattler's index and package cache.
        with _lock():
            if spec in releases():
                return executable(spec)
            records = _solve(spec)
            python = next(record for record in records if record.name.normalized == "python")
            release = f"{python.version}{'t' * spec.endswith('t')}"
            if release not in releases():
                _install(release, records)
    except OSError as error:
        raise InputError(f"cannot fetch Python {spec}: {error}; {_ADVICE}") from None
    return executable(release)


def programs(name: str, packages: list[str]) -> Path:
    """Return the folder with the programs of these packages, which are fetched the first time."""
    import rattler  # slow to import, and seldom needed

    async def install() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
        await rattler.install(records, prefix, show_progress=sys.stderr.isatty())

    prefix = folder() / "programs" / "+".join(packages)
    with _lock():
        if not (prefix / _COMPLETE).exists():
            print(f"Fetching {name} into {prefix}", file=sys.stderr)
            linger_at_exit()
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(install())
            except Exception as error:  # rattler's errors share no base class
                cause = str(error).strip().partition("\n")[0]
                raise InputError(f"cannot fetch {name} from conda-forge ({cause})") from None
            (prefix / _COMPLETE).touch()
    return prefix / "bin"


def remove(spec: str) -> str:
    """Delete the one fetched release that matches `spec`, and return its name."""
    matching = [release for release in releases() if _matches(release, spec)]
    if not matching:
        raise InputError(f"{spec} is not among the fetched releases: see `fuzzvm targets`")
    if len(matching) > 1:
        raise InputError(f"{spec} could be any of {', '.join(matching)}: say which")
    release = matching[0]
    prefix = folder() / "targets" / release
    with _lock():
        (prefix / _COMPLETE).unlink()
        shutil.rmtree(prefix)
    return release


def linked() -> list[Path]:
    """The interpreters that were added by path."""
    return sorted(link.readlink() for link in folder().glob("linked/*"))


def link(path: Path) -> None:
    entry = _link_for(path)
    entry.parent.mkdir(parents=True, exist_ok=True)
    if not entry.is_symlink():
        entry.symlink_to(path)


def unlink(path: Path) -> None:
    if path not in linked():
        raise InputError(f"{path} is not among the added interpreters: see `fuzzvm targets`")
    _link_for(path).unlink()


def _link_for(path: Path) -> Path:
    return folder() / "linked" / hashlib.sha256(bytes(path)).hexdigest()[:16]


def _lock() -> FileLock:
    folder().mkdir(parents=True, exist_ok=True)
    return FileLock(folder() / "fetch.lock")


def _bare(spec: str) -> str:
    return _VERSION.sub(r"\1", spec).lower()


def _matches(release: str, spec: str) -> bool:
    spec = _bare(spec)
    wanted = numbers(spec)
    same_build = release.endswith("t") == spec.endswith("t")
    return same_build and numbers(release)[: len(wanted)] == wanted


def _solve(spec: str) -> "list[RepoDataRecord]":
    import rattler  # slow to import, and seldom needed
    from rattler.exceptions import SolverError

    linger_at_exit()
    major, minor, *micro = numbers(spec)
    version = f"=={major}.{minor}.{micro[0]}" if micro else f"{major}.{minor}.*"
    build = f"*_cp{major}{minor}{'t' * spec.endswith('t')}"
    if (major, minor) < (3, 13) and not spec.endswith("t"):
        build = "*_cpython"
    print(f"Looking for Python {spec} on conda-forge", file=sys.stderr)
    try:
        return asyncio.run(
            rattler.solve(
                ["conda-forge"],
                [f"python {version} {build}"],
                virtual_packages=rattler.VirtualPackage.detect(),
            )
        )
    except SolverError:
        raise InputError(f"conda-forge has no Python {spec} for this machine; {_ADVICE}") from None
    except Exception as error:  # rattler's errors share no base class
        raise _unreachable(spec, error) from None


def _install(release: str, records: "list[RepoDataRecord]") -> None:
    import rattler

    prefix = folder() / "targets" / release
    print(f"Fetching Python {release} into {prefix}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(rattler.install(records, prefix, show_progress=sys.stderr.isatty()))
    except Exception as error:
        raise _unreachable(release, error) from None
    (prefix / _COMPLETE).touch()


def _unreachable(spec: str, error: Exception) -> InputError:
    cause = str(error).strip().partition("\n")[0]
    return InputError(f"cannot fetch Python {spec} from conda-forge ({cause}); {_ADVICE}")
