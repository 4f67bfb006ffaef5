"""Where and how the candidates of one minimization run."""

import re
from dataclasses import dataclass, replace

from fuzzvm.inputs.source import encode
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import EAGER_JIT, JIT, WARM
from fuzzvm.targets.proofs import SEARCH_WARMUP
from fuzzvm.worker.protocol import Limits, Outcome, Program, Script

_FUTURE_IMPORTS = re.compile(r"(?s:.*)^from __future__ import [^(\n]*\n|", re.MULTILINE)
_IMPORTS = re.compile(r"\bimport (?!(?:types|functools|operator|math|collections)$)", re.MULTILINE)


def _is_tidy(source: str) -> bool:
    """Whether it has no way to change the interpreter's settings, however it has been mangled."""
    return not _IMPORTS.search(source)


@dataclass(frozen=True)
class Stage:
    runner: Runner
    limits: Limits
    path: str | None = None
    """What a script takes for its own path. None for a generated program."""
    fresh: bool = False
    setup: str = ""
    """Code that runs first, in a namespace of its own."""
    warm_setup: str = ""
    """More of it, for `warm` alone."""
    eager: bool = False
    """Lower the JIT's thresholds. That is for a program whose loops go by `WARMUP`."""
    provisional: bool = False
    """A full trial follows. So candidates that leave their process as it was may share one."""

    def run(self, engine: str, source: str, salt: int = 0) -> Outcome:
        engine = EAGER_JIT if self.eager and engine == JIT else engine
        stage = self.after(self.warm_setup) if self.warm_setup and engine == WARM else self
        subject = stage.subject(source)
        shares = self.provisional and not (salt or stage.setup) and _is_tidy(source)
        if shares and isinstance(subject, Program):
            return self.runner.run_batch([engine], [subject], self.limits, reuse=True)[0][engine]
        return self.runner.run(engine, subject, self.limits, salt)

    def subject(self, source: str) -> Program | Script:
        text = self.staged(source)
        if self.path is None:
            return Program(text, SEARCH_WARMUP)
        return Script(self.path, encode(text), self.fresh)

    def staged(self, source: str) -> str:
        """The text that runs. It has one more line than `source`, whatever the setup."""
        head = _FUTURE_IMPORTS.match(source)
        assert head is not None
        line = f"exec({self.setup!a}, {{}})" if self.setup else ""
        return f"{head[0]}{line}\n{source[head.end() :]}"

    def after(self, setup: str) -> "Stage":
        return replace(self, setup=f"{self.setup}\n{setup}")

    def within(self, seconds: float) -> "Stage":
        return replace(self, limits=replace(self.limits, seconds=seconds))
