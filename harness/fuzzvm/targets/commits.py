"""Builds commits of a user's repository, in a clone of our own, and keeps the builds."""

import hashlib
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from fuzzvm.errors import InputError
from fuzzvm.targets import cache, processes
from fuzzvm.targets.clone import Clone, git
from fuzzvm.targets.recipes import DEFAULT, Recipe

_NOT_KEPT = shutil.ignore_patterns(".git", "*.o", "*.a", "Doc")
_EXECUTABLES = "python", "python.exe"
_PROGRESS_SECONDS = 15


class BuildFailed(Exception):
    """Its argument is the log."""


class Commits:
    """The user's checkout is only read. Each recipe has builds of its own."""

    def __init__(self, repo: Path, say: Callable[[str], None], recipe: Recipe = DEFAULT) -> None:
        self.repo, self.recipe, self._say = repo, recipe, say
        found = git(repo, "rev-parse", "--absolute-git-dir")
        if found.returncode:
            raise InputError(f"--repo {repo}: {found.stderr.strip().removeprefix('fatal: ')}")
        self.home = cache.folder() / "builds" / _digest(found.stdout.strip())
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

    def changed_files(self, base: str, tip: str) -> list[str]:
        return self.clone.ask("diff-tree", "-r", "-z", "--name-only", base, tip).split("\0")[:-1]

    def build(self, commit: str) -> Path:
        """Return the folder of its build, which is kept. A failure is not, as it may pass."""
        kept = self.home / f"{commit}-{_digest(self.recipe.command)}"
        if not kept.exists():
            shutil.rmtree(draft := self.home / "draft", ignore_errors=True)
            shutil.copytree(self.build_in_place(commit), draft, symlinks=True, ignore=_NOT_KEPT)
            draft.rename(kept)
        return kept

    def build_in_place(self, commit: str) -> Path:
        """Return the clone, built as of this commit. It keeps its objects until the next build."""
        log, stamp = self.home / f"{commit}.log", self.home / "recipe"
        self._say(f"building {self.describe(commit)}")
        if not stamp.exists() or stamp.read_text("utf-8") != self.recipe.command:
            self.clone.ask("clean", "-xdfq")
            stamp.write_text(self.recipe.command, "utf-8")
        is_used = bool(self.clone.ask("clean", "-xdn"))
        self.clone.ask("checkout", "--quiet", "--force", "--detach", commit)
        if not self._make(log):
            if not (is_used and self._may_be_stale(commit)):
                raise BuildFailed(log)
            self.clone.ask("clean", "-xdfq")
            if not self._make(log):
                raise BuildFailed(log)
        (self.home / "built").write_text(commit, "utf-8")
        return self.tree

    def _may_be_stale(self, commit: str) -> bool:
        """Return whether what the last build has left may be all that is wrong with this one.

        `make` follows changes of C files, so a typing error in one costs no build from scratch.
        """
        built = self.home / "built"
        last = built.read_text("utf-8") if built.exists() else "none"
        done = self.clone.run("diff-tree", "-r", "--name-only", last, commit)
        names = done.stdout.splitlines()
        return not (names and all(name.endswith((".c", ".h")) for name in names))

    def _make(self, log: Path) -> bool:
        executables = [self.tree / name for name in _EXECUTABLES]
        for path in filter(Path.is_file, executables):
            path.unlink()
        command, env = ["/bin/sh", "-c", self.recipe.command], self.recipe.environment(self.tree)
        with log.open("wb") as stream, self._telling_progress(log):
            status = processes.run(command, env, cwd=self.tree, stdout=stream, stderr=stream)
        return not status and any(map(Path.is_file, executables))

    @contextmanager
    def _telling_progress(self, log: Path) -> Iterator[None]:
        started, ended = time.monotonic(), threading.Event()

        def tell() -> None:
            while not ended.wait(_PROGRESS_SECONDS):
                compiled = log.read_bytes().count(b" -c ")
                self._say(f"  {time.monotonic() - started:.0f} s: {compiled} files compiled")

        threading.Thread(target=tell, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]
