"""The `[tool.fuzzvm]` table in a script's PEP 723 block: of reproducers and corpus programs."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, TypeVar

import msgspec
import tomli_w

from fuzzvm.errors import InputError

FORMAT = 1

_T = TypeVar("_T")
_BLOCK = re.compile(r"^# /// script[ \t]*\n((?:#(?:[ \t].*)?\n)*?)# ///[ \t]*$\n?", re.MULTILINE)
_TABLE = re.compile(r"^#[^\S\n]*\[tool\.fuzzvm\]\s*$", re.MULTILINE)
_RELEASE = re.compile(r"(\d+)\.(\d+)\.(\d+)((?:a|b|rc)\d+)?(?:\+[\w.]*?)?(t?)")
_CHOICES = {
    "blame": ("runtime", "specializer", "jit", "vm"),
    "kind": ("result", "exception", "crash", "hang", "deopt"),
}


@dataclass(frozen=True)
class Header:
    cause: str | None = None
    upstream: str | None = None
    blame: str | None = None
    kind: str | None = None
    target: str | None = None
    affected: tuple[str, ...] = ()
    """Releases, ranges such as `3.13.0..3.13.8`, or branches such as `3.16.0a2+dev`."""
    signatures: tuple[str, ...] = ()
    """The signatures of the findings that this program stands for."""
    timeout: Annotated[float, msgspec.Meta(gt=0, lt=1e6)] | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    """The interpreter's -X options, without the `-X`."""
    stress: bool = False
    """Whether the script needs the JIT's thresholds lowered."""
    configure: str | None = None
    """The flags that the target was built with, unless it is a fetched release."""

    def __post_init__(self) -> None:
        for key, choices in _CHOICES.items():
            if getattr(self, key) not in (None, *choices):
                raise ValueError(f"{key} must be one of {', '.join(choices)}")

    def affects(self, release: str) -> bool:
        return any(_covers(entry, release) for entry in self.affected)


def version_of(release: str) -> tuple[int, ...]:
    """(3, 16, 0) for `3.16.0a1+`, and nothing for what is no release's name."""
    match = _RELEASE.fullmatch(release)
    return tuple(map(int, match.groups()[:3])) if match else ()


def lineage(release: str) -> str:
    """What counts as one target: a release, or all branch builds of a series, such as `3.16+`.

    Up to 3.14 a branch build is called like `3.13.15+`, and later like `3.16.0a2+dev`.
    """
    match = _RELEASE.fullmatch(release)
    return f"{match[1]}.{match[2]}+{match[5]}" if match and "+" in release else release


def parse(text: str, name: str) -> Header | None:
    """The header of the script called `name`, if it has one."""
    try:
        table = _metadata(text).get("tool", {}).get("fuzzvm")
    except (ValueError, AttributeError, RecursionError) as error:
        if "tool.fuzzvm" not in text:
            return None  # another tool's business
        raise InputError(f"the header of {name} is not valid TOML: {error}") from None
    if table is None and _TABLE.search(text):
        raise InputError(
            f"the header of {name} must stand between `# /// script` and `# ///`, "
            "with a plain space after each #"
        )
    if table is None:
        return None
    what = f"the header of {name}"
    if isinstance(table, dict):
        require_format(table.pop("format", FORMAT), FORMAT, what)
    found = from_table(table, Header, what)
    for entry in found.affected:
        if not all(map(_RELEASE.fullmatch, entry.split("..", 1))):
            raise InputError(f"{what}: {entry!r} is neither like 3.14.2 nor like 3.14.0..3.14.8")
    return found


def from_table(table: Any, kind: type[_T], what: str) -> _T:
    """The dataclass that a TOML table stands for. A person wrote it, so a stray key is an error."""
    try:
        found = msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{what}: {str(error).replace('`$.', '`')}") from None
    if unknown := table.keys() - vars(found).keys():
        raise InputError(f"{what}: {min(unknown)} is not a known key")
    return found


def attach(header: Header, text: str) -> str:
    """Return the script with this header in place of any other. Other tools' metadata stays."""
    try:
        metadata = _metadata(text)
    except (ValueError, RecursionError):  # `parse` took it for another tool's, and it is no use
        metadata = {}
    table = {key: value for key, value in asdict(header).items() if value}
    metadata.setdefault("tool", {})["fuzzvm"] = {"format": FORMAT, **table}
    lines = _dumps(metadata).splitlines()
    block = "".join(f"# {line}".rstrip() + "\n" for line in ("/// script", *lines, "///"))
    if old := _BLOCK.search(text):
        return text[: old.start()] + block + text[old.end() :]
    shebang = text[: text.find("\n") + 1] if text.startswith("#!") else ""
    return shebang + block + text.removeprefix(shebang)


def require_format(found: object, supported: int, what: str) -> None:
    """Refuse stored data that this version would misread."""
    if found != supported:
        advice = ": upgrade" if isinstance(found, int) and found > supported else ""
        raise InputError(f"{what} has format {found!r}; this fuzzvm reads {supported}{advice}")


def _dumps(metadata: dict[str, Any]) -> str:
    """TOML with `env` on one line, as a reproducer may well be shorter than its header."""
    head, found, rest = tomli_w.dumps(metadata).partition("\n[tool.fuzzvm.env]\n")
    settings, gap, tail = rest.partition("\n\n")
    inline = f"env = {{ {', '.join(settings.splitlines())} }}\n" * bool(found)
    return head + inline + gap[:1] + tail


def _metadata(text: str) -> dict[str, Any]:
    block = _BLOCK.search(text)
    lines = block[1].split("\n") if block else []
    return tomllib.loads("\n".join(line[2:] for line in lines))


def _covers(entry: str, release: str) -> bool:
    first, _, last = entry.partition("..")
    if not last:
        return lineage(entry) == lineage(release)
    low, here, high = (_RELEASE.fullmatch(each) for each in (first, release, last))
    if not (low and here and high) or here[4] or here[5] != low[5]:
        return False
    return version_of(first) <= version_of(release) <= version_of(last)
