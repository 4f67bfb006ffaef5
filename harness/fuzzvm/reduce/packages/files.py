"""Takes the data files that a script opens into it, so that they shrink too."""

import ast
from contextlib import suppress
from pathlib import Path

from fuzzvm.inputs.syntax import changed, uses
from fuzzvm.reduce.passes import Reducer
from fuzzvm.reduce.stage import Stage

_MOST_BYTES = 1 << 20
_OPEN = """\
import io

def open(path, mode="r", *args, **kwargs):
    data = {files!a}[str(path)]
    if isinstance(data, bytes):
        return io.BytesIO(data)
    return io.BytesIO(data.encode()) if "b" in mode else io.StringIO(data)
"""


def take_in_files(reducer: Reducer, stage: Stage) -> None:
    """By giving the script an `open` of its own, if the bug survives that."""
    if reducer.tree is None or not uses(reducer.tree, "open"):
        return
    notes = stage.run(stage.comparison.reference.under(("imports",)), reducer.source).notes
    files: dict[str, str | bytes] = {}
    for _, name, path in [note for note in notes if note[0] == "read"]:
        if Path(path).is_file() and Path(path).stat().st_size <= _MOST_BYTES:
            files[name] = data = Path(path).read_bytes()
            with suppress(UnicodeDecodeError):
                files[name] = data.decode()
    if files:
        body = reducer.tree.body
        first = next(each for each in body if vars(each).get("module") != "__future__")
        own = ast.parse(_OPEN.format(files=files)).body
        reducer.attempt({first: [*own, changed(first)]}, shrinking=False)
