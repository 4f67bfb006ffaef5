"""Copies a project so that no path in the copy leads back to a file of the user's.

Whatever a link leads to is copied too, and the link is pointed at that copy. All keep their places
relative to each other, so a path such as `../shared` means in the copy what it did before.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fuzzvm.campaign.ownership import CAMPAIGN

_NOT_COPIED = frozenset(
    (".git", ".hg", ".tox", ".nox", "__pycache__", "node_modules", ".mypy_cache", ".pytest_cache")
)
# What one link may bring in from outside the project. It could lead to a whole disk.
_LINKED_FILES = 50_000
_LINKED_BYTES = 1 << 30


@dataclass
class Snapshot:
    """The real paths of all that is to be copied."""

    cache: Path
    """The folder of all copies, which is never copied itself."""
    entries: set[Path] = field(default_factory=set)
    links: dict[Path, Path] = field(default_factory=dict)
    """Where each link among the entries finally leads."""
    left_out: list[str] = field(default_factory=list)
    """Why some links lead nowhere in the copy."""

    def add(self, roots: Iterable[Path]) -> None:
        """Add files and folders, and all that the links among them lead to."""
        pending = self._add([path for root in roots for path in self._walk(root)])
        while pending:
            link = pending.pop()
            if (found := self._within_limits(self.links[link])) is not None:
                pending += self._add(found)
            else:
                self.left_out.append(
                    f"{link} leads to {self.links[link]}, which is too large to copy"
                    f" (over {_LINKED_FILES:,} files or {_LINKED_BYTES >> 30} GiB)"
                )

    def add_neighbours(self, folder: Path) -> None:
        """Add what is in `folder` and is mentioned by the Python files that are copied already.

        The folder of a file that is in no project may be a home folder, so it is not copied whole.
        """
        others, read = {*folder.iterdir()} - self.entries, set[Path]()
        while files := {each for each in self.entries - read if each.suffix == ".py"}:
            read |= files
            texts = (each.read_text("utf-8", "replace") for each in files if each.is_file())
            words = {word for text in texts for word in re.findall(r"[\w-]+", text)}
            for path in [each for each in others if each.name.partition(".")[0] in words]:
                others.remove(path)
                if not _is_output(path) and self._within_limits(path):
                    self.add([path])

    @property
    def stamp(self) -> str:
        """Changes whenever a file or a link does."""
        files = sorted(path for path in self.entries if path.is_file() and path not in self.links)
        facts = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return hashlib.sha256(ascii((facts, sorted(self.links.items()))).encode()).hexdigest()

    def base(self, *inside: Path) -> Path:
        """Return the deepest folder that holds all entries and these folders."""
        targets = [each for each in self.links.values() if not each.is_char_device()]
        folders = {each if each.is_dir() else each.parent for each in targets}
        folders |= {each.parent for each in self.entries if each not in inside}
        return Path(os.path.commonpath([*folders, *inside]))

    def write(self, base: Path, copy: Path) -> None:
        """Make `copy` the counterpart of `base`."""
        for path in sorted(self.entries):
            place = copy / path.relative_to(base)
            place.parent.mkdir(parents=True, exist_ok=True)
            if target := self.links.get(path):
                if target.is_char_device():  # such as /dev/null
                    place.symlink_to(target)
                    continue
                place.symlink_to(os.path.relpath(target, path.parent))
                if target.parent.is_dir() and target != base:  # A test may create a missing target.
                    (copy / target.parent.relative_to(base)).mkdir(parents=True, exist_ok=True)
            elif path.is_dir():
                place.mkdir(exist_ok=True)
            else:
                shutil.copy2(path, place)

    def _add(self, paths: list[Path]) -> list[Path]:
        """Return the links among them that are new."""
        links = [path for path in paths if path.is_symlink() and path not in self.entries]
        self.entries.update(paths)
        self.links |= {link: Path(os.path.realpath(link)) for link in links}
        return links

    def _within_limits(self, root: Path) -> list[Path] | None:
        found, size = [], 0
        for path in self._walk(root):
            found.append(path)
            size += path.lstat().st_size
            if len(found) > _LINKED_FILES or size > _LINKED_BYTES:
                return None
        return found

    def _walk(self, path: Path) -> Iterator[Path]:
        """Yield a path and those below it, without following links. Sockets are passed over."""
        if path.is_symlink():
            yield path
        elif path in self.entries or not os.access(path, os.R_OK):
            return
        elif path.is_file():
            yield path
        elif path.is_dir() and path != self.cache:
            yield path
            for child in path.iterdir():
                if child.name not in _NOT_COPIED and not _is_output(child):
                    yield from self._walk(child)


def _is_output(folder: Path) -> bool:
    """Whether it is a virtual environment or a campaign."""
    if not (folder.is_dir() and os.access(folder, os.X_OK)):
        return False
    return (folder / "pyvenv.cfg").exists() or CAMPAIGN.owns(folder)
