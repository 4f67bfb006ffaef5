"""Works out what a project's tests need, and installs it with uv."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from uv import find_uv_bin

from fuzzvm.errors import InputError
from fuzzvm.suite.settings import pytest_configuration, read_toml, table
from fuzzvm.targets import Target, processes

_FOR_TESTS = "test", "tests", "testing"
_TEST_REQUIREMENTS = (
    *("requirements*test*.txt", "test*requirements.txt"),
    *("requirements/test*.txt", "test*/requirements.txt"),
)
_DEV_REQUIREMENTS = "requirements*dev*.txt", "dev*requirements.txt", "requirements/dev*.txt"

_INCLUDE = re.compile(r"(?m)^\s*(?:-[rc]|--requirement|--constraint)[ =]*([^\s:]+)(?!\S)")
_LOCAL_REQUIREMENT = re.compile(
    r"""(?mx) ^\s* (?: -e\ * | --editable[ =] | [\w.-]+ (?:\[.*\])?\ *@\ * )?
    ["']? (?: file: (?://)? )? ( [./] [^\s#;\["']* )"""
)


@dataclass(frozen=True)
class LocalPath:
    """A file or folder that a project's dependencies name by its path, such as `-e ../sibling`."""

    path: Path
    named_in: Path
    spelling: str


def local_paths(root: Path) -> list[LocalPath]:
    """Return those of the project, and of the projects that it names in turn."""
    found: list[LocalPath] = []
    pending, seen = [root / "pyproject.toml", *_requirements_files(root)], set[Path]()
    while pending:
        if (file := pending.pop()) in seen or not file.is_file():
            continue
        seen.add(file)
        is_project = file.name == "pyproject.toml"
        text = "" if is_project else file.read_text("utf-8", "replace")
        included = [(file.parent, each) for each in _INCLUDE.findall(text)]
        named = [(root, each) for each in _LOCAL_REQUIREMENT.findall(text)]
        named += [(file.parent, each) for each in _paths_in_project(file)] if is_project else []
        for folder, spelling in included + named:
            if (path := Path(os.path.abspath(folder / unquote(spelling)))).exists():
                found.append(LocalPath(path, file, spelling))
                pending.append(path if (folder, spelling) in included else path / "pyproject.toml")
    return found


def _paths_in_project(file: Path) -> Iterator[str]:
    metadata = read_toml(file)
    sources = [*table(metadata, "tool.uv.sources").values()]
    sources += table(metadata, "tool.poetry.dependencies").values()
    for source in (each for either in sources for each in _listed(either)):
        if isinstance(source, dict) and "path" in source:
            yield source["path"]
        elif isinstance(source, dict) and source.get("workspace"):
            for folder in file.parents:
                if table(read_toml(folder / "pyproject.toml"), "tool.uv.workspace"):
                    yield os.path.relpath(folder, file.parent)
                    break
    lists = [table(metadata, "project").get("dependencies", [])]
    for name in "project.optional-dependencies", "dependency-groups":
        lists += table(metadata, name).values()
    for requirement in (each for requirements in lists for each in _listed(requirements)):
        yield from _LOCAL_REQUIREMENT.findall(str(requirement))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _requirements_files(root: Path) -> list[Path]:
    """Those for development bring many tools, so they stand in only if none is for tests."""

    def matching(patterns: Sequence[str]) -> list[Path]:
        return sorted({path for pattern in patterns for path in root.glob(pattern)})

    own = matching(_TEST_REQUIREMENTS)
    if not (own or _has_extra_for_tests(root)):
        own = matching(_DEV_REQUIREMENTS)
    return matching(["requirements.txt"]) + own


def _has_extra_for_tests(root: Path) -> bool:
    extras = table(read_toml(root / "pyproject.toml"), "project.optional-dependencies")
    return not extras.keys().isdisjoint(_FOR_TESTS)


@dataclass(frozen=True)
class _Need:
    arguments: Sequence[str]
    """For `uv pip install`."""
    parts: Sequence[Sequence[str]] = ()
    """What to install one by one, if it does not install as a whole."""


def _needs(project: Path) -> Iterator[_Need]:
    metadata = read_toml(project / "pyproject.toml")
    uv, groups = table(metadata, "tool.uv"), table(metadata, "dependency-groups")

    def singly(requirements: Sequence[Any]) -> list[list[str]]:
        return [words for each in requirements for words in _arguments(each, metadata)]

    if {"project", "build-system"} & metadata.keys() or (project / "setup.py").exists():
        # uv passes over an extra that the project does not have.
        extras = _FOR_TESTS if _has_extra_for_tests(project) else (*_FOR_TESTS, "dev")
        declared = [*table(metadata, "project").get("dependencies", ())]
        for name in extras:
            declared += table(metadata, "project.optional-dependencies").get(name, ())
        alone = ["--no-deps", "-e", "."] if declared else ["-e", "."]
        yield _Need(["-e", f".[{','.join(extras)}]"], [*singly(declared), alone])
    defaults = uv.get("default-groups", ["dev"])  # Those are what `uv run pytest` has.
    for name, requirements in groups.items():
        if name in _FOR_TESTS or defaults == "all" or name in defaults:
            yield _Need(["--group", name], singly(requirements))
    yield from map(_Need, singly(uv.get("dev-dependencies", ())))
    for path in _requirements_files(project):
        yield _Need(["-r", str(path.relative_to(project))])
    if configuration := pytest_configuration(project):
        plugins = configuration[1].get("required_plugins", [])
        yield from (
            _Need([each]) for each in (plugins.split() if isinstance(plugins, str) else plugins)
        )


def _arguments(requirement: Any, metadata: dict[str, Any]) -> Iterator[list[str]]:
    """Yield uv's arguments for one requirement, or for each of a group that it includes.

    A package with a source of its own never comes from an index, where its name may be another's.
    """
    if isinstance(requirement, dict):
        groups = table(metadata, "dependency-groups")
        name = requirement.get("include-group", "")
        others = {**metadata, "dependency-groups": {**groups, name: []}}
        for each in groups.get(name, ()):
            yield from _arguments(each, others)
        return
    sources = {_package(name): each for name, each in table(metadata, "tool.uv.sources").items()}
    source = sources.get(_package(requirement))
    if isinstance(source, dict) and "path" in source:
        yield [*["-e"] * bool(source.get("editable")), os.path.join(".", source["path"])]
    elif source is None and _package(requirement) != _package(
        table(metadata, "project").get("name", "")
    ):
        yield [requirement]


def _package(requirement: str) -> str:
    name = re.split(r"[^\w.-]", requirement.strip())[0]
    return re.sub(r"[-_.]+", "-", name).lower()


def install(
    project: Path, site: Path, target: Target, env: Mapping[str, str], say: Callable[[str], None]
) -> bool:
    """Return whether all went in. What does not is named, and the rest is installed anyway."""

    def problem(*wanted: Sequence[str]) -> str:
        command = [find_uv_bin(), "pip", "install", "--quiet", "--python", str(target.path)]
        command += "--target", str(site), *(word for each in wanted for word in each)
        variables = {
            "SETUPTOOLS_SCM_PRETEND_VERSION": "999",  # A copy has no history to take it from.
            **os.environ,
            **env,
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        done = processes.capture(command, variables, cwd=project)
        return " ".join(done.stderr.split())[:300] or "uv failed" if done.returncode else ""

    needs = [*_needs(project)]
    say(f"Installing what the tests need for Python {target.release}")
    if not problem(["pytest"], *(need.arguments for need in needs)):
        return True
    if why := problem(["pytest"]):
        raise InputError(f"pytest cannot be installed for Python {target.release}: {why}")
    for need in needs:
        if not (need.parts and not problem(need.arguments)):
            for each in need.parts or [need.arguments]:
                if why := problem(each):
                    say(f"{'the project' if each[-1] == '.' else each[-1]} does not install: {why}")
    return False
