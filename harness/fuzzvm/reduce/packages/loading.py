"""What a script loads, and which lines of that run."""

from dataclasses import dataclass
from pathlib import Path

from fuzzvm.compare import Side, Subject
from fuzzvm.worker.protocol import Ending, Limits


@dataclass(frozen=True)
class Loaded:
    modules: dict[str, str]
    """The file of each module, by its name."""
    lines: dict[str, set[int]]
    """By file, those of the script included. It is empty before 3.12."""
    data: list[Path]
    """The files that were read with `open`."""


def loaded_by(
    side: Side, subject: Subject, limits: Limits, library: tuple[str, ...] = ()
) -> Loaded:
    """Run the script, up to any crash. Of the standard library only `library` is looked at."""
    run = side.under(("imports", library)).run(subject, limits)
    if run.ending is Ending.CRASH:
        run = side.under(("imports", library, True)).run(subject, limits)
    loaded = Loaded({}, {}, [])
    for note in run.notes:
        match note:
            case "module", name, path:
                loaded.modules[name] = path
            case "ran", path, lines:
                loaded.lines.setdefault(path, set()).update(lines)
            case "read", path:
                loaded.data.append(Path(path))
    return loaded
