"""A project's settings: the `[tool.fuzzvm]` table of the nearest pyproject.toml."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from fuzzvm.errors import InputError
from fuzzvm.targets import DEFAULT_TARGET


@dataclass(frozen=True)
class Config:
    target: str = DEFAULT_TARGET
    corpus: Path = Path("corpus")


def load_config() -> Config:
    """Paths in the table are relative to the file that holds it."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        path = folder / "pyproject.toml"
        if path.is_file():
            return _read(path)
    return Config()


def _read(path: Path) -> Config:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig")).get("tool", {}).get("fuzzvm", {})
        settings = dict(table.items())
    except (OSError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"cannot read [tool.fuzzvm] from {path}: {error}") from None
    for key, value in settings.items():
        if key not in Config.__dataclass_fields__:
            raise InputError(f"{path}: [tool.fuzzvm] has no setting {key!r}")
        if not isinstance(value, str):
            raise InputError(f"{path}: [tool.fuzzvm] {key} must be a string, in quotes")
    target = settings.get("target", DEFAULT_TARGET)
    if "/" in target:
        target = str(path.parent / Path(target).expanduser())
    return Config(target, path.parent / settings.get("corpus", "corpus"))
