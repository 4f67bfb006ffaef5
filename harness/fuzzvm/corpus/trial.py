"""Tries a corpus program on a target, and says whether its bug is there."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from fuzzvm.causes.entries import WITNESSES
from fuzzvm.compare import Blame, Kind, Result, Verdict
from fuzzvm.compare.checker import Checker
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.header import version_of
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import CompileError
from fuzzvm.report import verdicts
from fuzzvm.report.text import excerpt, printable
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import NATIVE, is_virtual
from fuzzvm.worker.protocol import Ending


class Presence(Enum):
    PRESENT = auto()
    ABSENT = auto()
    UNTESTABLE = auto()
    """The target lacks an engine, or something that the program needs."""
    UNCLEAR = auto()


@dataclass(frozen=True)
class Trial:
    release: str
    presence: Presence
    message: str
    blame: str | None = None
    kind: str | None = None
    ran: bool = False
    """Whether an untestable program got as far as running."""


class Bench:
    """Keeps each target's workers running from one entry to the next."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self._checkers: dict[Choices, Checker] = {}

    def close(self) -> None:
        for checker in self._checkers.values():
            checker.close()

    def try_on(self, spec: str | None, entry: Input) -> Trial:
        choices = replace(self.choices, target=spec, engines=_engines_for(entry))
        return _try(self._checkers.setdefault(choices, Checker(choices)), entry)


def _engines_for(entry: Input) -> tuple[str, ...] | None:
    """What to choose for the checker that tries it. None stands for all."""
    return None if entry.header.blame == Blame.VM and entry.header.kind != Kind.DEOPT else NATIVE


def _try(checker: Checker, entry: Input) -> Trial:
    found = entry.header
    try:
        runner = checker.runner_for(entry)
    except CompileError as error:
        target = checker.choices.target_for(found)
        if found.affects(target.release) or target.series >= version_of(found.target or "")[:2]:
            raise
        return Trial(target.release, Presence.UNTESTABLE, printable(str(error)))  # newer syntax
    release, abilities = runner.target.release, runner.abilities
    if found.kind == Kind.DEOPT:
        return _try_deopt(checker, runner, entry)
    needed = WITNESSES.get(Blame(found.blame or Blame.SPECIALIZER))
    needed_engines = needed or [name for name in abilities.names if is_virtual(name)]
    for name, reason in abilities.missing.items():
        if name in needed_engines or (not needed_engines and is_virtual(name)):
            return Trial(release, Presence.UNTESTABLE, f"{name} left out: {reason}")

    target, result = checker.check(
        entry, type_cache=found.blame in (None, Blame.RUNTIME), weigh=False
    )
    message = verdicts.as_text(entry.path.name, target, result)
    if result.verdict is Verdict.DIVERGE:
        return Trial(release, Presence.PRESENT, message, result.blame, result.kind)
    if result.verdict is Verdict.INCONCLUSIVE:
        return Trial(release, Presence.UNCLEAR, message)
    if silent := [name for name in needed_engines if name not in result.outcomes]:
        message += f"\nThat says nothing about this bug without {', '.join(silent)}."
        return Trial(release, Presence.UNCLEAR, message)
    return Trial(release, _presence_in_agreement(result), message, ran=True)


def _presence_in_agreement(result: Result) -> Presence:
    """A failure on every engine may have come before the bug could show."""
    outcome = next(iter(result.outcomes.values()))
    if outcome.ending is Ending.CRASH:
        return Presence.UNCLEAR
    return Presence.UNTESTABLE if outcome.exception else Presence.ABSENT


def _try_deopt(checker: Checker, runner: Runner, entry: Input) -> Trial:
    found, release = entry.header, runner.target.release
    if version_of(found.target or release)[:2] != runner.target.series:
        return Trial(release, Presence.UNTESTABLE, f"its counters are those of {found.target}")
    failure = checker.failed_assertion(entry)
    start = f"{printable(entry.path.name)} on {release}"
    if failure is None:
        return Trial(release, Presence.UNCLEAR, f"{start}: it does not reach its assertion")
    if not failure:
        return Trial(release, Presence.ABSENT, f"{start}: the counters are as they should be")
    return Trial(release, Presence.PRESENT, f"{start}: {excerpt(failure)}", found.blame, Kind.DEOPT)
