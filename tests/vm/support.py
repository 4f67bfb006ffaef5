"""Runs a snippet natively and in the VM, and compares what the two did.

A snippet is a module, optionally followed by probes: lines that start with `>>> `. The module must
run to its end. Then each probe runs in its namespace, and its value or exception is printed. An
exception is printed with its traceback positions, cause and context; a snippet can do that itself
with `show(error)`.
"""

import builtins
import contextlib
import difflib
import dis
import gc
import io
import itertools
import re
import sys
import textwrap
import warnings
from dataclasses import dataclass
from pathlib import Path

import pytest

import refvm
from refvm.host.hiding import VISIBLE

FILENAME = "<snippet>"

needs_hiding = pytest.mark.skipif(VISIBLE, reason="the VM's own frames are in view")


def describe(error, seen=()):
    if error is None or id(error) in seen:
        return None
    seen = (*seen, id(error))
    places, entry = [], error.__traceback__
    while entry:
        code = entry.tb_frame.f_code
        if code.co_filename != __file__ and not (VISIBLE and "refvm" in code.co_filename):
            position = next(itertools.islice(code.co_positions(), entry.tb_lasti // 2, None))
            places.append((code.co_name, entry.tb_lineno, *position))
        entry = entry.tb_next
    facts = {
        "at": places,
        "name": getattr(error, "name", None),
        "notes": getattr(error, "__notes__", None),
        "cause": describe(error.__cause__, seen),
        "context": describe(error.__context__, seen),
        "suppress": error.__suppress_context__,
        "members": [describe(member, seen) for member in getattr(error, "exceptions", ())],
    }
    shown = ", ".join(f"{key}={value}" for key, value in facts.items() if value)
    return f"{type(error).__name__}({error}; {shown})"


def show(error):
    print(describe(error))


def compile_snippet(snippet):
    """The module's code, and each probe's source and code."""
    source, *probes = re.split(r"^>>> ", textwrap.dedent(snippet), flags=re.MULTILINE)
    compiled = []
    with warnings.catch_warnings(action="ignore"):
        for probe in map(str.strip, probes):
            try:
                code = compile(f"print(repr(({probe})))", FILENAME, "exec")
                compile(probe, FILENAME, "eval")
            except SyntaxError:
                code = compile(probe, FILENAME, "exec")
            compiled.append((probe, code))
        return compile(source, FILENAME, "exec"), compiled


def transcript(snippet, execute):
    """What `snippet` prints when `execute(code, globals)` runs it."""
    module, probes = compile_snippet(snippet)
    namespace = {"__name__": "snippet", "__builtins__": vars(builtins), "show": show}
    with contextlib.redirect_stdout(io.StringIO()) as out, warnings.catch_warnings():
        execute(module, namespace)
        for probe, code in probes:
            print(">>>", probe)
            try:
                execute(code, namespace)
            except refvm.BudgetExceeded:
                raise
            except BaseException as error:
                show(error)
        text = out.getvalue()
        # Finalizers that are still due must not print into the next transcript.
        namespace.clear()
        gc.collect(1)
    return re.sub(r"0x[0-9a-f]{6,}", "0x...", text)


def run(snippet, tier="plain", **options):
    """Run `snippet` in the VM alone. Returns its transcript and the machine."""
    options.setdefault("budget", 20_000_000)
    with refvm.Machine(tier, **options) as machine:
        return transcript(snippet, machine.execute), machine


def compare(snippet, tier="plain", **options):
    """Assert that the VM prints what CPython prints. Returns the machine."""
    expected = transcript(snippet, exec)
    assert expected, "the snippet shows nothing"
    try:
        actual, machine = run(snippet, tier, **options)
        if actual != expected:
            lines = expected.splitlines(), actual.splitlines()
            pytest.fail("\n".join(difflib.unified_diff(*lines, "CPython", tier, lineterm="")))
    except BaseException:
        dis.dis(compile_snippet(snippet)[0], show_offsets=True)
        raise
    assert machine.instructions
    return machine


@dataclass(frozen=True)
class Case:
    name: str
    snippet: str
    needs_hiding: bool


def cases():
    """The cases in snippets/ that this version can run.

    Each starts with `=== name`. The name may end in `[3.14+]`, or in `[hidden]` if the case cannot
    pass under coverage.py, for which the VM's frames are visible.
    """
    for path in sorted(Path(__file__).with_name("snippets").glob("*.txt")):
        _, *parts = re.split(r"^=== (.*)\n", path.read_text(), flags=re.MULTILINE)
        for title, snippet in itertools.batched(parts, 2, strict=True):
            since = re.search(r"\[3\.(\d+)\+\]", title)
            if not since or sys.version_info >= (3, int(since[1])):
                name = title.partition(" [")[0].replace(" ", "_")
                yield Case(f"{path.stem}-{name}", snippet, "[hidden]" in title)
