"""Builds commits of a user's repository, in a clone of our own, and keeps the builds."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from fuzzvm.errors import InputError
from fuzzvm.targets import cache, processes
from fuzzvm.targets.clone import Clone, git

DEFAULT_BUILD = (
    '{ test -f Makefile || ./configure --enable-experimental-jit=interpreter OPT="-O1 -DNDEBUG"; }'
    ' && make -j"$(getconf _NPROCESSORS_ONLN)"'
)
"""It needs no LLVM, and has every engine."""

_NOT_KEPT = shutil.ignore_patterns(".git", "*.o", "*.a", "Doc")
_EXECUTABLES = "python", "python.exe"


class BuildFailed(Exception):
    """Its argument is the log."""


class Commits:
    """The user's checkout is only read. Each build command has builds of its own."""

    def __init__(self, repo: Path, command: str | None, say: Callable[[str], None]) -> None:
        self.repo, self._command, self._say = repo, command or DEFAULT_BUILD, say
        found = git(repo, "rev-parse", "--absolute-git-dir")
        if found.returncode:
            raise InputError(f"--repo {repo}: {found.stderr.strip().removeprefix('fatal: ')}")
        origin = found.stdout.strip()
        key = hashlib.sha256(os.fsencode(f"{origin}\0{self._command}")).hexdigest()[:12]
        self.home = cache.folder() / "builds" / key
        self.tree = self.home / "tree"
        self.clone = Clone(repo, self.tree)
        self._lock = FileLock(self.home / ".lock", blocking=False)

    def __enter__(self) -> Self:
        self.home.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"another fuzzvm is building commits of {self.repo}") from None
        self.clone.renew()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._lock.release()

    def find(self, revision: str) -> str:
        """The hash of the commit that the user's repository calls so."""
        wanted = f"{revision.strip()}^{{commit}}"
        done = git(self.repo, "rev-parse", "--verify", "--quiet", "--end-of-options", wanted)
        if done.returncode:
            raise InputError(f"{self.repo} has no commit {revision!r}")
        return done.stdout.strip()

    def obtain(self, commit: str) -> bool:
        """Return whether the commit with this hash is at hand, or could be fetched."""
        # Unlike other commands, this one has a partial clone fetch nothing.
        listed = git(self.repo, "rev-list", "--no-walk", "--missing=allow-any", commit, "--")
        return bool(listed.stdout) or self.clone.fetch([commit], depth=1)

    def merge_base(self, one: str, other: str) -> str | None:
        return self.clone.search_history(
            [one, other], lambda: self.clone.run("merge-base", one, other).stdout.strip() or None
        )

    def date_of(self, commit: str) -> int:
        return int(self.clone.ask("rev-list", "-1", "--timestamp", commit).split()[0])

    def last_before(self, tip: str, date: float) -> str | None:
        """Return the last commit of the tip's branch that was made by this date, or else its first.

        None if the history is shallow, and its remote does not give the rest.
        """

        def look() -> str | None:
            lines = self.clone.ask("rev-list", "--first-parent", "--timestamp", tip).splitlines()
            history = [(int(made), commit) for made, commit in map(str.split, lines)]
            oldest = history[-1][1]
            fields = self.clone.ask("cat-file", "commit", oldest).partition("\n\n")[0]
            is_first = "\nparent " not in fields  # which a shallow history hides from `rev-list`
            older = (commit for made, commit in history if made <= date)
            return next(older, oldest if is_first else None)

        return self.clone.search_history([tip], look)

    def describe(self, commit: str) -> str:
        return self.clone.ask("log", "-1", "--no-show-signature", "--format=%h %s", commit)

    def build(self, commit: str) -> Path:
        """The folder of its build. A failure is not kept, as the machine may be its cause."""
        kept, log = self.home / commit, self.home / f"{commit}.log"
        if kept.exists():
            return kept
        self._say(f"building {self.describe(commit)}")
        is_used = bool(self.clone.ask("clean", "-xdn"))
        self.clone.ask("checkout", "--quiet", "--force", "--detach", commit)
        if not self._make(log):
            # What another commit has left may be all that is wrong.
            self.clone.ask("clean", "-xdfq")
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
            command = ["/bin/sh", "-c", self._command]
            status = processes.run(command, os.environ, cwd=self.tree, stdout=stream, stderr=stream)
        return not status and any(map(Path.is_file, executables))
