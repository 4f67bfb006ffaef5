"""Proves that each optimizer mistake and each regression can change what a program does."""

import subprocess
import textwrap

from mutants.catalogue import Build, stock_environment
from mutants.regressions import Regression
from mutants.rules import Mistake

_SECONDS = 10
_PROGRAM = """\
import sys
G = 1

def change(now):
    global G
    if now:
        G += 1

def then(usual, odd):
    return [usual] * 100 + [odd] * 3

{setup}

def hot(values):
    seen = []
    for x in values:
{loop}
        seen += [r]
    return seen

print(hot({values}))
"""


def program(mistake: Mistake | Regression) -> str:
    if isinstance(mistake, Regression):
        return mistake.witness
    loop = textwrap.indent(mistake.loop.strip(), " " * 8)
    return _PROGRAM.format(setup=mistake.setup.strip(), loop=loop, values=mistake.values)


def flaw(build: Build, mistake: Mistake | Regression) -> str | None:
    """Why the witness proves nothing, if so."""
    source = program(mistake)
    expected = _run(build, source, [], jit=False)
    if expected is None or expected[0] != 0:
        return "it fails without the JIT"
    if _run(build, source, [], jit=True) != expected:
        return "the JIT gets it wrong with the mistake off"
    is_in_jit = isinstance(mistake, Mistake)
    if is_in_jit and _run(build, source, [mistake.name], jit=False) != expected:
        return "the mistake shows without the JIT"
    if _run(build, source, [mistake.name], jit=True) == expected:
        return "the mistake changes nothing"
    return None


def _run(build: Build, source: str, on: list[str], *, jit: bool) -> tuple[int, bytes] | None:
    """The status and the output, or None for a hang."""
    env = stock_environment(on) | {"PYTHON_JIT": str(int(jit))}
    try:
        command = build.python, "-S", "-c", source
        done = subprocess.run(command, env=env, capture_output=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        return None
    return done.returncode, done.stdout
