"""Reads a project's own settings: its `pyproject.toml`, and the configuration that pytest finds."""

import configparser
import tomllib
from pathlib import Path
from typing import Any

from fuzzvm.errors import InputError

_SECTIONS = {
    "pytest.toml": None,
    ".pytest.toml": None,
    "pytest.ini": None,
    ".pytest.ini": None,
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
"""The files in the order in which pytest tries them, each with the section that it must have."""

PROJECT_MARKERS = *_SECTIONS, "setup.py"


def read_toml(path: Path) -> dict[str, Any]:
    """Return an empty table if there is no such file."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
    except ValueError as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def table(settings: dict[str, Any], dotted: str) -> dict[str, Any]:
    """Return the table that a name such as `tool.uv` stands for, or an empty one."""
    for key in dotted.split("."):
        found = settings.get(key)
        settings = found if isinstance(found, dict) else {}
    return settings


def pytest_configuration(folder: Path) -> tuple[Path, dict[str, Any]] | None:
    """Return the file that pytest would take its options from in `folder`, with those options."""
    for ancestor in folder, *folder.parents:
        for name, section in _SECTIONS.items():
            if (path := ancestor / name).is_file():
                options = _options(path, section or "pytest")
                if options is not None or section is None:
                    return path, options or {}
    return None


def _options(path: Path, section: str) -> dict[str, Any] | None:
    if path.suffix == ".toml":
        options = table(read_toml(path), section)
        return options.get("ini_options", options) if options else None
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(path.read_text("utf-8-sig"))
    except (configparser.Error, ValueError):
        return {}  # pytest gets the file all the same, and says what is wrong with it.
    return dict(parser[section]) if section in parser else None
