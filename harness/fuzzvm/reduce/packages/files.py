"""Takes the data files that a script opens into it, so that they shrink too."""

import ast
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fuzzvm.inputs.syntax import after_future_imports, uses

_MOST_BYTES = 1 << 20
# Under another name, or a later pass would drop it and leave the real one to read the files.
_OPEN = """\
import io, os

def open_data(path, mode="r", *args, **kwargs):
    data = {files!a}[os.path.basename(path)]
    if isinstance(data, bytes):
        return io.BytesIO(data)
    return io.BytesIO(data.encode()) if "b" in mode else io.StringIO(data)
"""


def contents_of(paths: Iterable[Path]) -> dict[str, str | bytes]:
    """Return each file's content by name. Text is decoded, so that it can be reduced by lines."""
    files: dict[str, str | bytes] = {}
    for path in paths:
        if path.is_file() and path.stat().st_size <= _MOST_BYTES:
            files[path.name] = data = path.read_bytes()
            with suppress(UnicodeDecodeError):
                files[path.name] = data.decode()
    return files


def take_in(files: dict[str, str | bytes], tree: ast.Module) -> None:
    """Give the script an `open` of its own. The tree is changed in place."""
    if calls := uses(tree, "open"):
        for name in calls:
            name.id = "open_data"
        first = after_future_imports(tree)
        tree.body[first:first] = ast.parse(_OPEN.format(files=files)).body
