"""Runs scripts and reproducers as plain `python FILE`, with nothing of ours in the process."""

import math
import signal
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from fuzzvm.compare.chance import DEBUG_ALLOCATOR, HASH_SEED, with_setting
from fuzzvm.compare.comparison import Care, Comparison, Subject
from fuzzvm.compare.outcomes import same
from fuzzvm.compare.sides import Side
from fuzzvm.compare.verdict import Blame, Result, Verdict
from fuzzvm.inputs import header
from fuzzvm.inputs.source import encode
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import BASELINE, EAGER_JIT, JIT, STOCK, WARM, is_virtual, of_baseline
from fuzzvm.worker.protocol import Ending, Limits, Outcome, Script

_RUNS = 3
_SAMPLES, _CRASHES_WANTED = 12, 10
"""A crash depends on the heap, so the baseline gets enough runs to expect this many crashes."""
_SECONDS = 3.0
_CARE = Care(repeats=2, more_seconds=0)


def as_stock(tested: Side, env: tuple[tuple[str, str], ...] = ()) -> Side:
    """Return plain Python in the place of an engine, unless only the worker can be that engine."""
    abilities = tested.runner.abilities
    if is_virtual(tested.engine) or (tested.engine == JIT and abilities.engines[JIT].setup):
        return Side(tested.runner, tested.engine, switches=env)
    return Side(tested.runner, STOCK, switches=abilities.stock_switches(tested.engine) + env)


def held_against_stock(
    runner: Runner, script: Script, limits: Limits, result: Result, first: Mapping[str, Outcome]
) -> Result:
    """Add a run of plain Python for `warm` and for `jit`, whose own runs are in `first`.

    If that does otherwise, agreement between the engines says nothing of what the user sees.
    """
    path = Path(script.path)
    is_on_disk = path.is_file() and path.read_bytes() == script.source
    if not (is_on_disk or path.parent == runner.scratch):
        return replace(result, left_out={**result.left_out, STOCK: "the script is in no file"})
    script = with_setting(Side(runner, STOCK), script, HASH_SEED, "0")  # as engines have
    for name in (WARM, JIT):
        if name not in first or first[name].met_limit:
            continue
        switches = runner.abilities.stock_switches(name)
        if "PYTHON_JIT" in dict(runner.target.env):  # from the user or a header, for every engine
            switches = runner.abilities.engines[name].switches
        stock = _StockLikeEngine(runner, STOCK, switches=switches, engines_run=first[name])
        outcome = stock.run(script, limits)
        result = replace(result, stock={**result.stock, name: outcome})
        if result.has_crash:  # which counts whatever is printed
            doubt = None if outcome.ending is first[name].ending else "it ends otherwise"
        elif same(first[name], outcome):
            continue
        else:
            doubt = _how_unlike(Comparison(Side(runner, name), stock, limits), script, outcome)
        if doubt:
            result = replace(result, unlike_stock=(*result.unlike_stock, name))
            if result.verdict is not Verdict.DIVERGE and not result.has_crash:
                result = replace(result, verdict=Verdict.INCONCLUSIVE, reason=doubt)
    return result


def _how_unlike(comparison: Comparison, script: Script, outcome: Outcome) -> str | None:
    """Say how plain Python differs from the engine in more than noise, if it does."""
    name = comparison.reference.engine
    if outcome.ending is Ending.CRASH:
        return f"plain python crashes where {name} does not; `fuzzvm minimize` reduces that"
    hidden = dict(script.env + comparison.tested.switches)  # by the worker, from the script
    script = replace(script, prelude=f"import os; os.environ.update({hidden!a})")
    expected = comparison.run(comparison.reference, script)
    if not outcome.met_limit and comparison.depends_on_the_collector(script, expected):
        return None  # no experiment can stop the collections of plain Python
    found = comparison.ask(script, _CARE, expected, outcome).difference
    if found is None:
        return None
    return (
        f"plain python does not do what {name} does: {found.place} is {found.actual[:60]}, "
        f"and not {found.expected[:60]}"
    )


@dataclass(frozen=True)
class _StockLikeEngine(Side):
    """Plain Python, which prints a traceback where an engine reports a snapshot of the error."""

    engines_run: Outcome = Outcome()  # noqa: RUF009

    def run(self, subject: Subject, limits: Limits, heap_seed: int = 0) -> Outcome:
        outcome, theirs = super().run(subject, limits, heap_seed), self.engines_run
        error = (theirs.exception or "").partition("(")[0].rpartition(".")[2]
        # After the traceback of a KeyboardInterrupt, Python dies of SIGINT.
        if error and outcome.status in (1, -signal.SIGINT) and error.encode() in outcome.stderr:
            return replace(theirs, stdout=outcome.stdout)
        return outcome


@dataclass(frozen=True)
class StockRun:
    runner: Runner
    reproducer: str

    def fails(self) -> bool:
        """Return whether the reproducer fails on the target. A crash gets several runs."""
        tries = _SAMPLES if self._header.kind == "crash" else 1
        return any(self._fails(self._side) for _ in range(tries))

    def passes_on_baseline(self) -> bool:
        """Return whether the baseline lacks the bug, in enough runs to rule out luck."""
        side, runs = self._side.on(of_baseline(self._side.engine)), _RUNS
        if self._fails(side):
            return self._needs_the_patch()
        if self._header.kind == "crash":
            crashes = sum(self._fails(self._side) for _ in range(_SAMPLES))
            runs = math.ceil(_CRASHES_WANTED * _SAMPLES / max(crashes, 1))
        if self._header.kind != "deopt" and self._fails(
            replace(side, switches=(*side.switches, DEBUG_ALLOCATOR))
        ):
            return False  # it reads freed memory there too, and only gets away with it
        return not any(self._fails(side) for _ in range(runs))

    def _needs_the_patch(self) -> bool:
        """Return whether the baseline fails for another reason, such as a name that it lacks."""
        found = self._header
        if BASELINE not in self.runner.abilities.engines or found.kind == "deopt":
            return False
        outcome = self._run(Side(self.runner, BASELINE))
        has_raised = outcome.ending is Ending.FINISHED and bool(outcome.status)
        return has_raised and (
            found.kind == "crash" or found.blame in (Blame.SPECIALIZER, Blame.JIT)
        )

    @property
    def _header(self) -> header.Header:
        return header.parse(self.reproducer, "repro.py") or header.Header()

    @property
    def _side(self) -> Side:
        """The stock interpreter, or `eager-jit` if no variable can give what `--stress` does."""
        found = self._header
        own = [(name, value) for name, value in found.env.items() if name.startswith("PYTHON_JIT")]
        pins = [each for each in found.env.items() if each[0] in (HASH_SEED, DEBUG_ALLOCATOR[0])]
        if found.stress and len(own) == 1:
            return Side(self.runner, EAGER_JIT, switches=(*pins,))
        return Side(self.runner, STOCK, switches=(*own, *pins))

    def _fails(self, side: Side) -> bool:
        outcome = self._run(side)
        return outcome.ending is not Ending.FINISHED or bool(outcome.status)

    def _run(self, side: Side) -> Outcome:
        script = self.runner.alone("repro.py", encode(self.reproducer))
        seconds = self._header.timeout or (_SECONDS if self._header.kind == "hang" else None)
        return side.run(script, Limits(seconds=seconds or Limits.seconds, confined=True))
