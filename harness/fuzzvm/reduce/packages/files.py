"""Takes the data files that a script opens into it, so that they shrink too."""

import ast
from contextlib import suppress
from pathlib import Path

from fuzzvm.inputs.syntax import changed, uses
from fuzzvm.reduce.passes import Reducer
from fuzzvm.reduce.stage import Stage

_MOST_BYTES = 1 << 20
_OPEN = """\
import io, os

def open_data(path, mode="r", *args, **kwargs):
    data = {files!a}[os.path.basename(path)]
    if isinstance(data, bytes):
        return io.BytesIO(data)
    return io.BytesIO(data.encode()) if "b" in mode else io.StringIO(data)
"""


def take_in_files(reducer: Reducer, stage: Stage) -> None:
    """By giving the script an `open` of its own, if the bug survives that.

    It has another name, or a later pass would drop it and leave the real one to read the files.
    """
    if reducer.tree is None or not uses(reducer.tree, "open"):
        return
    notes = stage.run(stage.comparison.reference.under(("imports",)), reducer.source).notes
    files: dict[str, str | bytes] = {}
    for path in [Path(note[1]) for note in notes if note[0] == "read"]:
        if path.is_file() and path.stat().st_size <= _MOST_BYTES:
            files[path.name] = data = path.read_bytes()
            with suppress(UnicodeDecodeError):
                files[path.name] = data.decode()
    if files:
        tree, own = reducer.tree, ast.parse(_OPEN.format(files=files)).body
        first = next(each for each in tree.body if vars(each).get("module") != "__future__")
        edit: dict[ast.AST, list[ast.AST]] = {first: [*own, changed(first)]}
        edit |= {each: [changed(each, id="open_data")] for each in uses(tree, "open")}
        reducer.attempt(edit, shrinking=False)
