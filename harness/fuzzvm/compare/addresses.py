"""Hides the addresses that a script gets from `id`, in whatever base it prints them."""

import re
from dataclasses import replace
from typing import Any

from fuzzvm.targets import Runner
from fuzzvm.worker.protocol import Outcome, Program, Script

_ASKS = re.compile(rb"\b(?:id|addressof)\s*\(")
_NUMBER = re.compile(r"(?<![\w.])(?:0[xX])?([0-9a-fA-F]{12,16})(?!\w|\.\d)")
_HEAP = range(0x5500_0000_0000, 1 << 48, 8)


class ScriptRunner(Runner):
    """A bare number may as well be a result, so it is hidden only if the script calls `id`."""

    def run(self, engine: str, subject: Program | Script, *rest: Any, **named: Any) -> Outcome:
        outcome = super().run(engine, subject, *rest, **named)
        if not (isinstance(subject, Script) and _ASKS.search(subject.source or b"")):
            return outcome
        stdout, stderr = (
            _hide(stream.decode("latin-1")).encode("latin-1")
            for stream in (outcome.stdout, outcome.stderr)
        )
        exception = outcome.exception and _hide(outcome.exception)
        return replace(outcome, stdout=stdout, stderr=stderr, exception=exception)


def _hide(text: str) -> str:
    def hidden(match: re.Match[str]) -> str:
        digits = match[1]
        values = int(digits, 16), int(digits) if digits.isdigit() else 0
        return "0xADDRESS" if any(value in _HEAP for value in values) else match[0]

    return _NUMBER.sub(hidden, text)
