"""Takes in a user's script and gives the verdict on it."""

import io
import json
import re
import subprocess
import time
import tokenize
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fuzzvm.errors import InputError
from fuzzvm.oracle.cautions import cautions
from fuzzvm.oracle.compare import first_difference
from fuzzvm.oracle.judge import judge
from fuzzvm.oracle.verdict import Result, Verdict
from fuzzvm.protocol import Limits, Script
from fuzzvm.targets import Runner, Target

MAX_BYTES = 8 << 20

_CLOCK = re.compile(rb"\b(?:import|from)\b.*\b(?:time|datetime|logging)\b")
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
    answer = subprocess.run(
        [target.path, "-P", "-c", _COMPILE],
        env=target.environment(),
        input=source,
        capture_output=True,
    )
    if answer.returncode or answer.stdout:
        problem = "the compiler crashes" if answer.returncode else json.loads(answer.stdout)
        raise CompileError(f"{name} does not compile on Python {target.release}: {problem}")


def check_script(
    runner: Runner,
    path: Path,
    source: bytes,
    engines: Sequence[str] | None,
    limits: Limits,
    *,
    type_cache: bool = True,
) -> Result:
    """Judge `source` as the content of `path`, on the wanted engines (by default, on all)."""
    require_syntax(runner.target, str(path), source)
    chosen = runner.abilities.to_compare(engines)
    script = Script(str(path.absolute()), source)
    result = judge(runner, script, chosen, limits, type_cache=type_cache)
    if result.verdict is Verdict.AGREE and _CLOCK.search(source):
        result = _a_second_later(runner, script, limits, result)
    return replace(
        result,
        left_out={**runner.abilities.left_out(engines), **result.left_out},
        cautions=cautions(decode(source)) if result.verdict is not Verdict.AGREE else (),
    )


def _a_second_later(runner: Runner, script: Script, limits: Limits, result: Result) -> Result:
    """Engines that print the time agree if they all run within one second."""
    engine, first = next(iter(result.outcomes.items()))
    if not (first.stdout or first.stderr):
        return result
    time.sleep(1)
    drift = first_difference(first, runner.run(engine, script, limits))
    if drift is None:
        return result
    reason = f"it is not deterministic: two runs on {engine} differ in {drift.place}"
    return replace(result, verdict=Verdict.INCONCLUSIVE, reason=reason)
