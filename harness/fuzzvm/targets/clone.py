"""A clone of our own that borrows the objects of a user's repository, which is only read.

CI services make shallow and blobless checkouts. What such a checkout lacks is fetched from its
remote into the clone.
"""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import TypeVar

from fuzzvm.errors import HarnessError, InputError
from fuzzvm.targets import processes

_T = TypeVar("_T")
_Setting = tuple[str, str]

_FIRST_DEPTH, _GROWTH = 64, 8
_REMOTE = "of-the-checkout"
_ACCESS_SETTINGS = r"^(http\.|credential\.|url\.|core\.sshcommand$)"
_KEPT_IN_GIT = "objects", "index"  # with the index, a checkout touches only the files that differ


def git(
    folder: Path,
    *arguments: str,
    settings: Sequence[_Setting] = (),
    variables: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """A hook that calls us has variables that would point git at the user's own checkout.

    Settings go through the environment, since they may hold credentials.
    """
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(("GIT_SSH", "GIT_SSL", "GIT_ASKPASS"))
    }
    env["GIT_CONFIG_COUNT"] = str(len(settings))
    for number, (key, value) in enumerate(settings):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    command = ["git", "-C", str(folder), *arguments]
    try:
        return processes.capture(command, {**env, **(variables or {})})
    except FileNotFoundError:
        raise InputError("this takes git, which is not on the path") from None


class Clone:
    def __init__(self, repo: Path, folder: Path) -> None:
        self._repo, self.folder = repo, folder
        self._settings = [*_remote_settings(repo)]

    def renew(self) -> None:
        """Make the clone, or bring it in line with the repository as that is now.

        It keeps no reference from an earlier run, as a force-push may have removed that commit.
        """
        ours = self.folder / ".git"
        ours.mkdir(parents=True, exist_ok=True)
        for path in [each for each in ours.iterdir() if each.name not in _KEPT_IN_GIT]:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        hashing = git(self._repo, "rev-parse", "--show-object-format").stdout.strip()
        self.ask("init", "--quiet", "--template=", f"--object-format={hashing}")
        (ours / "objects/info/alternates").write_bytes(bytes(self._path_of("objects")) + b"\n")
        if (boundary := self._path_of("shallow")).exists():
            shutil.copyfile(boundary, ours / "shallow")

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return git(self.folder, *arguments, settings=self._settings)

    def ask(self, *arguments: str, variables: Mapping[str, str] | None = None) -> str:
        done = git(self.folder, *arguments, settings=self._settings, variables=variables)
        if done.returncode:
            raise HarnessError(f"git {arguments[0]} failed in {self.folder}: {done.stderr.strip()}")
        return done.stdout.strip()

    @property
    def is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"

    def fetch(self, commits: Sequence[str], depth: int) -> bool:
        """Return whether the remote has given these commits, with this much of their history."""
        options = "--quiet", "--no-tags", "--no-auto-gc", f"--depth={depth}"
        return not self.run("fetch", *options, _REMOTE, *commits).returncode

    def search_history(self, tips: Sequence[str], look: Callable[[], _T | None]) -> _T | None:
        """Return what `look` finds, fetching ever more of a shallow history until it does."""
        depths = (_FIRST_DEPTH * _GROWTH**step for step in count())
        seen = None
        while (found := look()) is None and self.is_shallow:
            before, seen = seen, self.ask("rev-list", "--count", *tips)
            if seen == before or not self.fetch(tips, next(depths)):
                break
        return found

    def _path_of(self, name: str) -> Path:
        answer = git(self._repo, "rev-parse", "--git-path", name).stdout.removesuffix("\n")
        return (self._repo / answer).resolve()


def _remote_settings(repo: Path) -> Iterator[_Setting]:
    """Yield the settings with which a clone reaches the repository's remote as that itself does."""
    remotes = dict(_settings_of(repo, r"^remote\."))
    names = [key.removesuffix(".url") for key in remotes if key.endswith(".url")]
    names.sort(key=lambda name: (f"{name}.promisor" not in remotes, name != "remote.origin"))
    for name in names[:1]:
        url = remotes[f"{name}.url"]
        yield f"remote.{_REMOTE}.url", url if ":" in url else str((repo / url).resolve())
        for key in ("promisor", "partialclonefilter"):
            if value := remotes.get(f"{name}.{key}"):
                yield f"remote.{_REMOTE}.{key}", value
    yield from _settings_of(repo, _ACCESS_SETTINGS, "--local", "--includes")


def _settings_of(repo: Path, pattern: str, *options: str) -> Iterator[_Setting]:
    listing = git(repo, "config", *options, "--null", "--get-regexp", pattern).stdout
    for line in listing.split("\0")[:-1]:
        key, has_value, value = line.partition("\n")
        yield key, value if has_value else "true"
