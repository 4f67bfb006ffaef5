"""Code that is sent to the target as text. It needs only the standard library."""

from functools import cache
from importlib.resources import files


@cache
def text_of(module: str) -> str:
    return files(__name__).joinpath(f"{module}.py").read_text("utf-8")
