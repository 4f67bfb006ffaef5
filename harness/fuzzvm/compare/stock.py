"""Runs a reproducer as its header says, with nothing of ours in the process."""

import math
from dataclasses import dataclass, replace

from fuzzvm.compare.sides import Side
from fuzzvm.inputs import header
from fuzzvm.inputs.source import encode
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import EAGER_JIT, STOCK, of_baseline
from fuzzvm.worker.protocol import Ending, Limits

_RUNS = 3
_SAMPLES, _CRASHES_WANTED = 12, 10
"""A crash depends on the heap, so the baseline gets enough runs to expect this many crashes."""
_POISON = ("PYTHONMALLOC", "debug")
_SECONDS = 3.0


@dataclass(frozen=True)
class StockRun:
    runner: Runner
    reproducer: str

    def fails(self) -> bool:
        """Return whether the reproducer fails on the target. A crash gets several runs."""
        tries = _SAMPLES if self._header.kind == "crash" else 1
        return any(self._fails(self._side) for _ in range(tries))

    def passes_on_baseline(self) -> bool:
        """Return whether the reproducer passes on the baseline, in enough runs to rule out luck."""
        side, runs = self._side.on(of_baseline(self._side.engine)), _RUNS
        if self._fails(side):
            return False
        if self._header.kind == "crash":
            crashes = sum(self._fails(self._side) for _ in range(_SAMPLES))
            runs = math.ceil(_CRASHES_WANTED * _SAMPLES / max(crashes, 1))
        if self._header.kind != "deopt" and self._fails(
            replace(side, switches=(*side.switches, _POISON))
        ):
            return False  # it reads freed memory there too, and only gets away with it
        return not any(self._fails(side) for _ in range(runs))

    @property
    def _header(self) -> header.Header:
        return header.parse(self.reproducer, "repro.py") or header.Header()

    @property
    def _side(self) -> Side:
        """The stock interpreter, or `eager-jit` if no variable can give what `--stress` does."""
        found = self._header
        own = {name: value for name, value in found.env.items() if name.startswith("PYTHON_JIT")}
        if found.stress and len(own) == 1:
            return Side(self.runner, EAGER_JIT)
        return Side(self.runner, STOCK, switches=tuple(own.items()))

    def _fails(self, side: Side) -> bool:
        script = self.runner.alone("repro.py", encode(self.reproducer))
        seconds = self._header.timeout or (_SECONDS if self._header.kind == "hang" else None)
        outcome = side.run(script, Limits(seconds=seconds or Limits.seconds, confined=True))
        return outcome.ending is not Ending.FINISHED or bool(outcome.status)
