"""Turns what a user names into a suite: a copy of the project, with all that its tests need."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from uv import find_uv_bin

from fuzzvm.errors import InputError
from fuzzvm.suite.copying import Snapshot
from fuzzvm.suite.dependencies import install, local_paths
from fuzzvm.suite.settings import PROJECT_MARKERS, pytest_configuration
from fuzzvm.targets import Target, cache


@dataclass(frozen=True)
class Suite:
    name: str
    home: Path
    """In the cache. It holds the copy, the dependencies and what the tests write."""
    cwd: Path
    root: Path
    """Where the code under test is."""
    sources: tuple[str, ...]
    """The paths under `cwd`, or the dotted names, that the user has asked for. None means all."""
    uses_pytest: bool
    paths: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()
    stamp: str = ""
    """Changes whenever a file of the project does."""
    doctests: bool = False
    """Whether pytest is to collect doctests, whatever the project's options say."""
    left_out: tuple[str, ...] = ()
    """Why parts of the project are missing from the copy."""


class _Selection(NamedTuple):
    path: Path
    member: str = ""
    """Such as `::TestClass::test_it`, or empty for all tests under the path."""


def prepare(names: Sequence[str], target: Target, say: Callable[[str], None]) -> list[Suite]:
    """Return one suite for the modules among `names`, and one for each project of the paths."""
    modules, projects = [], dict[Path, list[_Selection]]()
    for name in dict.fromkeys(names):
        found = _locate(name, Path(target.library).resolve())
        if isinstance(found, str):
            modules.append(found)
        else:
            root = _root_of(found.path)
            inside = root.resolve() / found.path.relative_to(root)
            projects.setdefault(root.resolve(), []).append(found._replace(path=inside))
    folder = _writable(cache.folder() / "suites", say)
    suites = [
        _of_project(root, chosen, _home(folder, target, root), target, say)
        for root, chosen in projects.items()
    ]
    if modules:
        home = _home(folder, target, Path.cwd())
        (cwd := home / "work").mkdir(exist_ok=True)
        places = home, cwd, Path(target.library)
        own = (str(Path.cwd()),)
        suites.append(Suite(", ".join(modules), *places, tuple(modules), False, own))
    return suites


def _locate(name: str, library: Path) -> _Selection | str:
    """Return a path of the user's, or a dotted name that the target finds by itself."""
    spelling, colons, member = name.partition("::")
    words = name.split(".")
    is_dotted = all(word.isidentifier() for word in words) and not name.endswith(".py")
    candidates = [_Selection(Path(spelling).expanduser(), colons + member)] if spelling else []
    if is_dotted:
        candidates.append(_Selection(Path(*words)))
        for at in range(len(words), 0, -1):
            member = "".join(f"::{word}" for word in words[at:])
            candidates.append(_Selection(Path(*words[:at]).with_suffix(".py"), member))
    found = next((each for each in candidates if each.path.exists()), None)
    if found is None:
        if is_dotted:
            return name
        raise InputError(f"{name!r} is not a file, a folder or the name of a module")
    if library in (real := found.path.resolve()).parents:
        module = ".".join(real.relative_to(library).with_suffix("").parts)
        return module + found.member.replace("::", ".")
    # A link within a project is not followed, since the project's options govern its tests too.
    path = Path(os.path.abspath(found.path))
    is_in_project = path.exists() and path.resolve() == real and _nearest_project(path)
    return found._replace(path=path if is_in_project else real)


def _nearest_project(path: Path) -> Path | None:
    folders = [path] * path.is_dir() + [*path.parents]
    return next((f for f in folders if any((f / name).is_file() for name in PROJECT_MARKERS)), None)


def _root_of(path: Path) -> Path:
    """Return the nearest project, or else the folder. A file that is in none stands alone."""
    if project := _nearest_project(path):
        return project
    while (path.parent / "__init__.py").exists():
        path = path.parent
    # Without a configuration, pytest heeds each `conftest.py` up to where it is started.
    above = path.parents if path.is_dir() else path.parent.parents
    heeded = [f for f in above if f.is_relative_to(Path.cwd()) and (f / "conftest.py").is_file()]
    return heeded[-1] if heeded else path


def _writable(folder: Path, say: Callable[[str], None]) -> Path:
    """Return a cache folder or, if it is read-only, its stand-in in the temporary folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return folder.resolve()
    except OSError as error:
        problem = f"{folder} cannot be written to ({error.strerror})"
    private = Path(tempfile.gettempdir(), f"fuzzvm-{os.getuid()}")
    try:
        private.mkdir(mode=0o700, exist_ok=True)
        if private.lstat().st_uid != os.getuid():
            raise PermissionError
        (private / folder.name).mkdir(exist_ok=True)
    except OSError:
        raise InputError(f"{problem}, nor can {private}: set FUZZVM_CACHE or TMPDIR") from None
    say(f"{problem}, so {private / folder.name} stands in for it")
    return (private / folder.name).resolve()


def _home(folder: Path, target: Target, root: Path) -> Path:
    """Builds of one kind can share what is installed."""
    key = os.fsencode(f"{root} {target.series} {target.free_threaded} {target.debug}")
    (home := folder / hashlib.sha256(key).hexdigest()[:12]).mkdir(exist_ok=True)
    return home


def _of_project(
    root: Path, chosen: list[_Selection], home: Path, target: Target, say: Callable[[str], None]
) -> Suite:
    is_inner = root.is_file() or (root / "__init__.py").exists()
    folder = root.parent if is_inner else root
    dependencies = local_paths(folder) if not is_inner else []
    snapshot = Snapshot(home.parent)
    snapshot.add([root, *_governing_files(root), *(_as_entry(each.path) for each in dependencies)])
    if root.is_file():
        snapshot.add_neighbours(folder)
    base, copy, site = snapshot.base(folder), home / "project", home / "site"
    project, stamp, mark = copy / folder.relative_to(base), snapshot.stamp, home / "stamp"
    with FileLock(home / ".lock"):
        if not mark.exists() or mark.read_text() != stamp:
            mark.unlink(missing_ok=True)
            for old in copy, site:
                shutil.rmtree(old, ignore_errors=True)
            snapshot.write(base, copy)
            (home / "pytest.ini").touch()  # pytest must not look above the copy for its options.
            for each in dependencies:
                if os.path.isabs(each.spelling):  # Building there would write to the user's files.
                    file = copy / each.named_in.resolve().relative_to(base)
                    place = copy / each.path.resolve().relative_to(base)
                    _replace_path(file, each.spelling, place)
            if install(project, site, target, _uv_cache(say), say):
                mark.write_text(stamp)
    sources = [f"{each.path.relative_to(folder)}{each.member}" for each in chosen]
    on_path = [each for each in (project, project / "src") if each.is_dir()]
    return Suite(
        name=root.name,
        home=home,
        cwd=project,
        root=project,
        sources=tuple(sources) if sources != ["."] else (),
        uses_pytest=True,
        paths=tuple(map(str, on_path)),
        sites=(str(site),),
        stamp=stamp,
        left_out=tuple(snapshot.left_out),
    )


def _governing_files(root: Path) -> list[Path]:
    """Return the files beside and above `root` that may keep some of its tests from running."""
    configuration = pytest_configuration(root if root.is_dir() else root.parent)
    top = configuration[0].parent if configuration else root.parent if root.is_file() else root
    conftests = [each / "conftest.py" for each in root.parents if each.is_relative_to(top)]
    return conftests + ([configuration[0]] if configuration else [])


def _as_entry(path: Path) -> Path:
    """Return the real path, except that a link at its end is kept, to be copied as a link."""
    return path.parent.resolve() / path.name


def _replace_path(file: Path, spelling: str, place: Path) -> None:
    whole_path = (
        rb"(?:(?<=file://)|(?<![\w./-]))" + re.escape(os.fsencode(spelling)) + rb"(?![\w./-])"
    )
    file.chmod(0o644)
    file.write_bytes(re.sub(whole_path, lambda _: os.fsencode(place), file.read_bytes()))


def _uv_cache(say: Callable[[str], None]) -> dict[str, str]:
    done = subprocess.run([find_uv_bin(), "cache", "dir"], capture_output=True, text=True)
    folder = done.stdout.strip()
    return {"UV_CACHE_DIR": str(_writable(Path(folder), say))} if folder else {}
