"""Builds commits of a user's repository, in a clone of our own, and keeps the builds."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from fuzzvm.errors import HarnessError, InputError
from fuzzvm.targets import cache, processes

DEFAULT_BUILD = (
    '{ test -f Makefile || ./configure --enable-experimental-jit=interpreter OPT="-O1 -DNDEBUG"; }'
    ' && make -j"$(getconf _NPROCESSORS_ONLN)"'
)
"""It needs no LLVM, and has every engine."""

_NOT_KEPT = shutil.ignore_patterns(".git", "*.o", "*.a", "Doc")
_EXECUTABLES = "python", "python.exe"


class BuildFailed(Exception):
    """Its argument is the log."""


def git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """A hook that calls us has variables that would point git at the user's own checkout."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "-C", str(folder), *arguments]
    try:
        return subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise InputError("this takes git, which is not on the path") from None


class Commits:
    """The user's checkout is only read. Each build command has builds of its own."""

    def __init__(self, repo: Path, command: str | None, say: Callable[[str], None]) -> None:
        self.repo, self._command, self._say = repo, command or DEFAULT_BUILD, say
        found = git(repo, "rev-parse", "--absolute-git-dir")
        if found.returncode:
            raise InputError(f"--repo {repo}: {found.stderr.strip().removeprefix('fatal: ')}")
        self._origin = found.stdout.strip()
        key = hashlib.sha256(os.fsencode(f"{self._origin}\0{self._command}")).hexdigest()[:12]
        self.home = cache.folder() / "builds" / key
        self.tree = self.home / "tree"
        self._lock = FileLock(self.home / ".lock", blocking=False)

    def __enter__(self) -> Self:
        self.home.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"another fuzzvm is building commits of {self.repo}") from None
        if not self.tree.exists():
            shutil.rmtree(draft := self.home / "draft", ignore_errors=True)
            self.ask(self.home, "clone", "--shared", "--no-checkout", self._origin, str(draft))
            draft.rename(self.tree)
        (self.tree / ".git" / "index.lock").unlink(missing_ok=True)  # from a run that was killed
        return self

    def __exit__(self, *_exception: object) -> None:
        self._lock.release()

    @staticmethod
    def ask(folder: Path, *arguments: str) -> str:
        done = git(folder, *arguments)
        if done.returncode:
            raise HarnessError(f"git {arguments[0]} failed in {folder}: {done.stderr.strip()}")
        return done.stdout.strip()

    def find(self, revision: str) -> str:
        """The hash of the commit that the user's repository calls so."""
        wanted = f"{revision.strip()}^{{commit}}"
        done = git(self.repo, "rev-parse", "--verify", "--quiet", "--end-of-options", wanted)
        if done.returncode:
            raise InputError(f"{self.repo} has no commit {revision!r}")
        return done.stdout.strip()

    def describe(self, commit: str) -> str:
        return self.ask(self.repo, "log", "-1", "--no-show-signature", "--format=%h %s", commit)

    def build(self, commit: str) -> Path:
        """The folder of its build. A failure is not kept, as the machine may be its cause."""
        kept, log = self.home / commit, self.home / f"{commit}.log"
        if kept.exists():
            return kept
        self._say(f"building {self.describe(commit)}")
        is_used = bool(self.ask(self.tree, "clean", "-xdn"))
        self.ask(self.tree, "checkout", "--quiet", "--force", "--detach", commit)
        if not self._make(log):
            # What another commit has left may be all that is wrong.
            self.ask(self.tree, "clean", "-xdfq")
            if not (is_used and self._make(log)):
                raise BuildFailed(log)
        shutil.rmtree(draft := self.home / "draft", ignore_errors=True)
        shutil.copytree(self.tree, draft, symlinks=True, ignore=_NOT_KEPT)
        return draft.rename(kept)

    def _make(self, log: Path) -> bool:
        executables = [self.tree / name for name in _EXECUTABLES]
        for path in filter(Path.is_file, executables):
            path.unlink()
        with log.open("wb") as stream:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stream, "stderr": stream}
            command = ["/bin/sh", "-c", self._command]
            process = processes.start(command, os.environ, cwd=self.tree, **streams)
            try:
                status = process.wait()
            finally:
                processes.kill(process)
        return not status and any(map(Path.is_file, executables))
