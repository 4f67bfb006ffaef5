"""A script or module that a user has brought, read once."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from fuzzvm.errors import InputError
from fuzzvm.inputs.header import Header, parse
from fuzzvm.inputs.source import decode, encode, read_script, require_source
from fuzzvm.targets import Target, processes
from fuzzvm.worker.protocol import Script

# Without importing anything, since a package's `__init__` is the user's code.
_FIND = """
import sys
def find(name, path):
    specs = (each.find_spec(name, path) for each in sys.meta_path if hasattr(each, "find_spec"))
    return next(filter(None, specs), None) or sys.exit(1)
name, path = "", None
for part in [*sys.argv[1].split("."), "__main__"]:
    name = f"{name}.{part}".lstrip(".")
    spec = find(name, path)
    if not (path := spec.submodule_search_locations):
        break
    sys.modules.setdefault(name, type(sys)(name)).__path__ = path = list(path)
print(name, getattr(spec.loader_state, "filename", None) or spec.origin, sep="\\n", end="")
"""


def require_packages(names: Iterable[str], target: Target, folder: Path) -> None:
    """Those that a script in `folder` is to include. One that is misspelt would go unnoticed."""
    code = f"import sys; sys.path.insert(0, {str(folder)!a})\n{_FIND}".replace(', "__main__"]', "]")
    for name in names:
        if processes.ask(target.path, ["-c", code, name], target.environment()).returncode:
            raise InputError(f"--include {name}: Python {target.release} finds no such package")


@dataclass(frozen=True)
class Input:
    path: Path
    source: bytes
    header: Header = field(default_factory=Header)
    args: tuple[str, ...] = ()
    module: str | None = None
    """The name under which it runs with `-m`."""
    label: str | None = None
    """What messages call it, if not by its path."""
    include: tuple[str, ...] = ()

    @classmethod
    def of_file(cls, file: str | Path, args: tuple[str, ...] = ()) -> Self:
        source = read_script(Path(file))
        found = parse(decode(source), str(file)) or Header()
        return cls(Path(file), source, found, args, label=str(file))

    @classmethod
    def of_module(cls, name: str, target: Target, args: tuple[str, ...] = ()) -> Self:
        """Found as `python -m` on the target would find it, from the current folder."""
        answer = processes.ask(target.path, ["-c", _FIND, name], target.environment())
        module, _, origin = os.fsdecode(answer.stdout).partition("\n")
        if answer.returncode or module not in (name, f"{name}.__main__"):
            raise InputError(f"Python {target.release} has no module {name} that -m can run")
        if not origin.endswith(".py"):
            raise InputError(f"the module {name} has no Python source")
        return cls(Path(origin), read_script(Path(origin)), args=args, module=module, label=name)

    @classmethod
    def of_source(cls, source: str | bytes, folder: Path) -> Self:
        """Written to a file in `folder`, which messages do not mention."""
        if not isinstance(source, str | bytes):
            raise TypeError(
                f"expected a script's source as str or bytes, not {type(source).__name__}"
            )
        content, label = encode(source) if isinstance(source, str) else source, "the source"
        require_source(label, content)
        (path := folder / "script.py").write_bytes(content)
        return cls(path, content, parse(decode(content), label) or Header(), label=label)

    @property
    def name(self) -> str:
        return self.label or str(self.path)

    @property
    def text(self) -> str:
        return decode(self.source)

    @property
    def script(self) -> Script:
        script = Script(str(self.path.absolute()), self.source, args=self.args, module=self.module)
        return replace(script, include=self.include)
