"""Remembers facts about a build between commands, until anything changes that they rest on."""

import hashlib
import os
import platform
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from fuzzvm.targets import cache, engines
from fuzzvm.targets.interpreter import Target

_Fact = TypeVar("_Fact")

_KEEP_SECONDS = 14 * 24 * 3600
# Shells and pytest change these from one command to the next, and no interpreter reads them.
_IRRELEVANT_VARIABLES = "_", "OLDPWD", "PWD", "SHLVL"
_IRRELEVANT_PREFIX = "PYTEST_"


class BuildMemory:
    """The facts that earlier commands have found out about one target.

    A fact is forgotten when the binary, its libpython, a module at the top of its import path,
    its environment, its flags, the kernel or fuzzvm's own source changes. The memory only saves
    time, so a cache that is damaged or read-only is no error.
    """

    def __init__(self, target: Target, ignoring: tuple[str, ...] = ()) -> None:
        """`ignoring` has the prefixes of variables that the facts in question do not rest on."""
        self._folder = cache.folder() / "facts" / _fingerprint(target, ignoring)

    def recall(
        self,
        topic: str,
        kind: type[_Fact],
        find_out: Callable[[], _Fact],
        keep: Callable[[_Fact], bool] = lambda _: True,
    ) -> _Fact:
        """Return the fact that is stored under `topic`, or else call `find_out` and store that.

        `topic` must spell out whatever else the answer depends on, such as a script's source.
        `kind` is a type that msgspec can read from JSON. An answer that `keep` rejects, such as a
        failure that the machine may have caused, is found out again next time.
        """
        path = self._folder / _digest(topic)
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(path.read_bytes(), type=kind)
        fact = find_out()
        if keep(fact):
            with suppress(OSError):
                self._store(path, msgspec.json.encode(fact))
        return fact

    def _store(self, path: Path, content: bytes) -> None:
        """Write the file under another name first, as other commands may be reading it."""
        if not self._folder.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            _forget_old_builds(self._folder.parent)
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
            draft.write(content)
        os.replace(draft.name, path)


def _forget_old_builds(facts: Path) -> None:
    for folder in facts.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEEP_SECONDS:
                shutil.rmtree(folder)


def _fingerprint(target: Target, ignoring: tuple[str, ...]) -> str:
    variables = sorted(
        (name, value)
        for name, value in target.environment().items()
        if name not in _IRRELEVANT_VARIABLES
        and not name.startswith((_IRRELEVANT_PREFIX, *ignoring))
    )
    files = [(path, _version_of(path)) for path in sorted(_files_that_matter(target))]
    return _digest(repr((files, variables, target.flags, platform.release())))


def _files_that_matter(target: Target) -> Iterator[str]:
    yield from map(str, (target.path, *target.binaries))
    yield from target.environment().get("LD_PRELOAD", "").replace(":", " ").split()
    for folder in target.import_path:
        with suppress(OSError), os.scandir(folder) as entries:
            yield from (each.path for each in entries if each.name.endswith((".py", ".pth", ".so")))
    for package in Path(__file__).parent.parent, engines.vm_folder():
        for parent, folders, names in os.walk(package):
            folders[:] = [each for each in folders if each != "__pycache__"]
            yield from (os.path.join(parent, name) for name in names)


def _version_of(path: str) -> tuple[int, ...]:
    """Return numbers that change whenever the file does. Hashing it would take far longer."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:24]
