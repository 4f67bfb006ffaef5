"""Makes a generated program into a script for a bug report, and proves that the script works."""

import inspect
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from fuzzvm import header
from fuzzvm.oracle import Blame, Kind, Result
from fuzzvm.protocol import Ending, Limits, Outcome, Program, Script
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT
from fuzzvm.worker.snapshot import make_snapshot

_PRELUDE = """\
import re

{helpers}WARMUP = {warmup}
observed = []


def observe(value):
    observed.append({describe}(value))


"""
_CATCH = """\
try:
{body}
except BaseException as error:
    observe(error)
"""
_PICK = """

actual = re.sub(" at 0x[0-9a-f]+", "", "".join(observed[{index}:][:1]))
"""
_RECORD = "print(ascii(actual))\n"
_ASSERT = """\
expected = {expected}
assert actual == expected, f"expected {{expected}}, got {{actual}}"
"""


def make_reproducer(runner: Runner, program: Program, result: Result, limits: Limits) -> str | None:
    """The shortest form that fails where the bug is and passes on the reference, if any does."""
    assert result.reference is not None and result.difference is not None
    index = _first_unshared_observation(result)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "repro.py")
        for text in _forms(runner, program, result):
            if index is not None:
                # The right answer is taken from this very text: exceptions carry line numbers.
                # It has another name here, so that an answer which holds the name cannot pass.
                text += _PICK.format(index=index)
                recording = Script(str(path.with_stem("recording")), (text + _RECORD).encode())
                recorded = runner.run(result.reference, recording, limits)
                if not _passes(recorded):
                    continue
                text += _ASSERT.format(expected=recorded.stdout.splitlines()[-1].decode())
            path.write_text(text, "utf-8")
            if _verified(runner, path, result, limits):
                return text
    return None


def _first_unshared_observation(result: Result) -> int | None:
    """Which observation to assert. An uncaught exception counts as the last one."""
    assert result.difference is not None
    if result.kind in (Kind.CRASH, Kind.HANG):
        return None
    if result.difference.aspect == "observations":
        return result.difference.index
    pair = result.outcomes[result.reference or ""], result.outcomes[result.suspect or ""]
    return min(len(outcome.observations) for outcome in pair)


def _forms(runner: Runner, program: Program, result: Result) -> Iterator[str]:
    """The program with `repr` for `observe`, then with the worker's own, exact snapshot."""
    body = program.source.strip("\n") + "\n"
    if result.outcomes[result.reference or ""].exception is not None:
        body = _CATCH.format(body=textwrap.indent(body.rstrip(), "    "))
    metadata = header.Header(
        blame=result.blame,
        kind=result.kind,
        target=runner.target.release,
        env={**dict(runner.target.env), **_stock_env(result)},
    )
    for describe, helpers in (("repr", ""), ("snapshot", _snapshot_source())):
        prelude = _PRELUDE.format(helpers=helpers, warmup=program.warmup, describe=describe)
        yield header.attach(metadata, prelude + body)


@cache
def _snapshot_source() -> str:
    return f"\n{inspect.getsource(make_snapshot)}\n\nsnapshot = make_snapshot(__file__)\n"


def _stock_env(result: Result) -> dict[str, str]:
    return {"PYTHON_JIT": "1"} if result.suspect == JIT else {}


def _verified(runner: Runner, path: Path, result: Result, limits: Limits) -> bool:
    assert result.reference is not None and result.suspect is not None
    script = Script(str(path))

    def shows_bug() -> bool:
        if result.blame is Blame.VM:
            outcome = runner.run(result.suspect or "", script, limits)
        else:
            outcome = runner.run_stock(path, _stock_env(result), limits)
        if result.kind is Kind.HANG:
            return outcome.met_limit
        return outcome.abstention is None and not outcome.met_limit and not _passes(outcome)

    # Stock runs have a random hash seed, and a failure must not hang on it or on an address.
    repeats = 1 if result.kind is Kind.HANG else 2
    return all(shows_bug() for _ in range(repeats)) and all(
        _passes(runner.run(result.reference, replace(script, hash_seed=salt), limits, salt))
        for salt in (0, 1)
    )


def _passes(outcome: Outcome) -> bool:
    return outcome.ending is Ending.FINISHED and outcome.status == 0 and not outcome.abstention
