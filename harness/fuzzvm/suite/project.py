"""Turns what a user names into a suite: a copy of the project, with all that its tests need."""

import hashlib
import os
import shutil
import subprocess
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from uv import find_uv_bin

from fuzzvm.errors import InputError
from fuzzvm.targets import Target, cache

_MARKERS = "pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini"
_FOR_TESTS = "test", "tests", "testing"
_REQUIREMENTS = (
    *("requirements.txt", "requirements*test*.txt", "test*requirements.txt"),
    *("requirements/test*.txt", "test*/requirements.txt"),
)
_NOT_COPIED = ".git", ".hg", ".tox", ".nox", "__pycache__", "node_modules", ".mypy_cache"


@dataclass(frozen=True)
class Suite:
    home: Path
    """In the cache. It holds the copy, the dependencies and what the tests write."""
    cwd: Path
    root: Path
    """Where the code under test is."""
    files: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()
    stamp: str = ""
    """Changes whenever a file of the project does."""


def prepare(names: Sequence[str], target: Target, say: Callable[[str], None]) -> list[Suite]:
    """One for the modules among `names`, and one for each project that the paths are in."""
    modules, projects = [], dict[Path, list[Path]]()
    for name in names:
        found = _locate(name, Path(target.library).resolve())
        if isinstance(found, str):
            modules.append(found)
        else:
            projects.setdefault(_root_of(found), []).append(found)
    suites = [_of_project(root, paths, target, say) for root, paths in projects.items()]
    if modules:
        (cwd := (home := _home(target, Path.cwd())) / "work").mkdir(parents=True, exist_ok=True)
        own = (str(Path.cwd()),)
        suites.append(Suite(home, cwd, Path(target.library), modules=tuple(modules), paths=own))
    return suites


def _locate(name: str, library: Path) -> Path | str:
    """A path of the user's, or the name of a module that the target finds by itself."""
    is_dotted = all(part.isidentifier() for part in name.split("."))
    beside = Path(*name.split(".")) if is_dotted else None
    spellings = Path(name).expanduser(), *([beside, beside.with_suffix(".py")] if beside else [])
    path = next((each.resolve() for each in spellings if name and each.exists()), None)
    if path and path.is_relative_to(library) and path != library:
        return ".".join(path.relative_to(library).with_suffix("").parts)
    if path or (is_dotted and not name.endswith(".py")):
        return path or name
    raise InputError(f"{name!r} is not a file, a folder or the name of a module")


def _root_of(path: Path) -> Path:
    """The nearest project, or else the folder. A file that is in none stands alone."""
    folders = [path] * path.is_dir() + [*path.parents]
    marked = (each for each in folders if any((each / name).is_file() for name in _MARKERS))
    while (path.parent / "__init__.py").exists():
        path = path.parent
    return next(marked, path)


def _home(target: Target, root: Path) -> Path:
    """Builds of one kind can share what is installed."""
    key = os.fsencode(f"{root} {target.series} {target.free_threaded} {target.debug}")
    return cache.folder() / "suites" / hashlib.sha256(key).hexdigest()[:12]


def _of_project(root: Path, paths: list[Path], target: Target, say: Callable[[str], None]) -> Suite:
    home = _home(target, root)
    home.mkdir(parents=True, exist_ok=True)
    files, site, mark = sorted(_files(root)), home / "site", home / "stamp"
    facts = [(str(each), each.lstat().st_size, each.lstat().st_mtime_ns) for each in files]
    stamp = hashlib.sha256(ascii(facts).encode()).hexdigest()
    is_package = (root / "__init__.py").exists()
    base, copy = root.parent if root.is_file() or is_package else root, home / "project"
    with FileLock(home / ".lock"):
        if not mark.exists() or mark.read_text() != stamp:
            mark.unlink(missing_ok=True)
            for old in copy, site:
                shutil.rmtree(old, ignore_errors=True)
            copy.mkdir()
            for file in files:
                (place := copy / file.relative_to(base)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, place, follow_symlinks=False)
            if _install(copy, site, target, say):
                mark.write_text(stamp)
    chosen = tuple(f"./{path.relative_to(base)}" for path in paths if path != base)
    on_path = [each for each in (copy, copy / "src") if each.is_dir()] + [base] * root.is_file()
    return Suite(home, copy, copy, chosen, (), tuple(map(str, on_path)), (str(site),), stamp)


def _files(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield from (root, *root.parent.glob("conftest.py"))
    for folder, folders, files in os.walk(root):
        here = Path(folder)
        if (here / "pyvenv.cfg").exists() or (
            (here / "findings").is_dir() and (here / ".lock").exists()
        ):
            folders.clear()  # an environment, or a campaign
            continue
        folders[:] = [name for name in folders if name not in _NOT_COPIED]
        paths = (here / name for name in (*files, *folders))
        yield from (each for each in paths if each.is_file() or each.is_symlink())


def _install(project: Path, site: Path, target: Target, say: Callable[[str], None]) -> bool:
    """Whether all went in. What does not is named, and the rest is installed all the same."""

    def problem(*wanted: Sequence[str]) -> str:
        command = [find_uv_bin(), "pip", "install", "--quiet", "--python", str(target.path)]
        command += "--target", str(site), *(word for each in wanted for word in each)
        # A copy has no history to take its version from.
        env = {
            "SETUPTOOLS_SCM_PRETEND_VERSION": "999",
            **os.environ,
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
        return " ".join(done.stderr.split())[:300] or "uv failed" if done.returncode else ""

    wanted = [*_wanted(project)]
    say(f"Installing what the tests need for Python {target.release}")
    if not problem(["pytest"], *wanted):
        return True
    if why := problem(["pytest"]):
        raise InputError(f"pytest cannot be installed for Python {target.release}: {why}")
    declared = [[each] for each in _metadata(project).get("project", {}).get("dependencies", ())]
    alone = [["--no-deps", "-e", "."] if each[0] == "-e" and declared else each for each in wanted]
    for each in declared + alone:
        if why := problem(each):
            say(f"{'the project' if '-e' in each else each[-1]} does not install: {why}")
    return False


def _metadata(project: Path) -> dict[str, Any]:
    path = project / "pyproject.toml"
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"the project's pyproject.toml cannot be read: {error}") from None


def _wanted(project: Path) -> Iterator[list[str]]:
    """Arguments for uv. It passes over an extra that the project does not have."""
    metadata = _metadata(project)
    if {"project", "build-system"} & metadata.keys() or (project / "setup.py").exists():
        yield ["-e", f".[{','.join(_FOR_TESTS)}]"]
    yield from (
        ["--group", name] for name in metadata.get("dependency-groups", ()) if name in _FOR_TESTS
    )
    for path in sorted({path for pattern in _REQUIREMENTS for path in project.glob(pattern)}):
        yield ["-r", str(path.relative_to(project))]
