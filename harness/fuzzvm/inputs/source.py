"""Reads a user's source as Python does."""

import io
import json
import re
import tokenize
from pathlib import Path

from fuzzvm.errors import InputError
from fuzzvm.targets import Target, processes

MAX_BYTES = 8 << 20

_PROMPT = re.compile(rb"^\s*(?:>>>|In \[\d+\]:) ", re.MULTILINE)
_COOKIE = re.compile(r"^([ \t\f]*#.*?coding[:=][ \t]*)[-\w.]+")

# The target has the last word on syntax, which may be newer than the harness's.
_COMPILE = """
import json, sys
try:
    compile(sys.stdin.buffer.read(), "<script>", "exec", dont_inherit=True)
except SyntaxError as error:
    print(json.dumps((f"line {error.lineno}: " if error.lineno else "") + error.msg))
except (MemoryError, RecursionError):
    print(json.dumps("it is nested too deeply"))
except (LookupError, ValueError) as error:
    print(json.dumps(str(error)))
"""


class CompileError(InputError):
    """The target does not take the script's syntax."""


def read_script(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            source = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    require_source(str(path), source)
    return source


def require_source(name: str, source: bytes) -> None:
    if len(source) > MAX_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MiB")
    if source.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{name} is in UTF-16, which Python does not read: save it as UTF-8")
    if b"\0" in source:
        raise InputError(f"{name} is a binary file, not Python source")


def decode(source: bytes) -> str:
    """Source as text, heeding its BOM or coding cookie, with plain newlines."""
    source = source.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    head = re.sub(rb"[^\0-\x7f]", b"?", b"\n".join(source.split(b"\n", 2)[:2]))
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(head).readline)
        text = source.decode(encoding, errors="replace")
    except (SyntaxError, LookupError, ValueError):  # `require_syntax` has the words for it
        text = source.decode(errors="replace")
    return text.removeprefix("\ufeff")


def encode(text: str) -> bytes:
    """Text as UTF-8 source, with any coding cookie changed to say so."""
    lines = text.removeprefix("\ufeff").split("\n", 2)
    lines[:2] = [_COOKIE.sub(r"\1utf-8", line) for line in lines[:2]]
    return "\n".join(lines).encode(errors="surrogatepass")


def require_syntax(target: Target, name: str, source: bytes) -> None:
    answer = processes.ask(target.path, ["-P", "-c", _COMPILE], target.environment(), source)
    if answer.returncode or answer.stdout:
        problem = "the compiler crashes" if answer.returncode else json.loads(answer.stdout)
        if _PROMPT.search(source):
            problem += ". It has the REPL's prompts (>>>): remove them, and print the answers"
        raise CompileError(f"{name} does not compile on Python {target.release}: {problem}")
