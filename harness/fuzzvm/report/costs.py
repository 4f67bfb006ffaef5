"""The first screen of `explain`: the times, and the sites and loops that cost most."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from math import isclose
from textwrap import wrap
from typing import Any

from fuzzvm.costs import reasons
from fuzzvm.costs.profile import Profile
from fuzzvm.costs.ranking import Cost, Topic
from fuzzvm.costs.sources import Source, Sources
from fuzzvm.report import times
from fuzzvm.report.text import excerpt, printable
from fuzzvm.targets.engines import WARM

_SHOWN, _IN_JSON = 5, 20
_OTHERS_SHOWN = 4
_KINDS_OF_FAILURE_SHOWN = 2
_WIDTH = 100


@dataclass(frozen=True)
class Entry:
    """One of the costliest places, as every format shows it."""

    cost: Cost
    source: Source
    runs: str
    share: float
    """What is lost there, as a share of all the instructions that ran."""
    remarks: tuple[str, ...]
    """What else is slow on its line, and where else the same is."""

    @property
    def line(self) -> int:
        return self.cost.instruction.line

    @property
    def place(self) -> str:
        return f"{self.source.label}:{self.line} in {self.cost.name.function}"

    @property
    def summary(self) -> str:
        cost = self.cost
        text = f"{cost.instruction.name} ran" if cost.topic is not Topic.BUSY else "it ran"
        text += " once" if self.runs == "1" else f" {self.runs} times"
        return text + f", and adds {self.share:.1%} to the work" * bool(self.share)


def entries(profile: Profile, costs: Sequence[Cost], sources: Sources) -> list[Entry]:
    if isinstance(samples := profile.samples, str):
        return []

    def spelled(runs: float) -> str:
        is_exact = samples.is_exact and isclose(runs, round(runs), abs_tol=1e-6)
        return f"{runs:,.0f}" if is_exact else f"about {reasons.about(runs)}"

    return [
        Entry(
            each,
            sources.of(each.name, each.code),
            spelled(each.instruction.runs),
            each.total / samples.instructions,
            tuple(_remarks(each, sources)),
        )
        for each in costs[:_IN_JSON]
    ]


def _remarks(cost: Cost, sources: Sources) -> Iterator[str]:
    here = [each for each in cost.others if each.place == cost.place]
    if other := next((each for each in here if each.topic is not cost.topic), None):
        yield f"also: {other.reason.text}"
    parts = []
    if sites := sum(each.topic is cost.topic is Topic.SITE for each in here):
        parts.append(f"{sites} more slow site{'s' * (sites > 1)} on this line")
    own, places = sources.of(cost.name, cost.code), []
    for each in cost.others:
        source, line = sources.of(each.name, each.code), each.instruction.line
        if each.place != cost.place:
            places.append(f"line {line}" if source is own else f"{source.label}:{line}")
    if places := [*dict.fromkeys(places)]:
        more = f" and {len(places) - _OTHERS_SHOWN} more" * (len(places) > _OTHERS_SHOWN)
        parts.append(f"the same cause at {', '.join(places[:_OTHERS_SHOWN])}{more}")
    if parts:
        yield "; ".join(parts)


def on_the_first_screen(found: Sequence[Entry]) -> list[Entry]:
    """Return the worst few, and the worst of the JIT's if that is not among them."""
    of_the_jit = [each for each in found if each.cost.topic in (Topic.TRACE, Topic.EXECUTOR)]
    return [each for at, each in enumerate(found) if at < _SHOWN or each in of_the_jit[:1]]


def notes(profile: Profile) -> Iterator[str]:
    """Yield what a reader must know to trust the profile."""
    samples = profile.samples
    for outcome in profile.stopwatch.outcomes[WARM][:1]:
        if outcome.exception:
            yield f"the script ends with {excerpt(outcome.exception.partition(' lines=')[0])}"
        elif outcome.status > 0:
            yield f"the script exits with status {outcome.status}"
    if isinstance(samples, str):
        yield f"sites not sampled: {samples}"
    elif not samples.is_whole:
        yield "the script did not come to its end, so the counts are those of its first part"
    elif not samples.codes:
        yield "no Python code runs often enough to matter"


def pystats_lines(profile: Profile, shown: Sequence[Entry]) -> Iterator[str]:
    if not (stats := profile.pystats):
        return
    names = (each.cost.instruction.name for each in shown if each.cost.topic is Topic.SITE)
    for name in filter(stats.families.get, dict.fromkeys(names)):
        family = stats.families[name]
        worst = [*family.failures.items()][:_KINDS_OF_FAILURE_SHOWN]
        failures = ", ".join(f"{kind} {count:,}" for kind, count in worst)
        text = f"{name}: {family.deferred:,} deferred, {family.misses:,} misses"
        yield text + f"; failures: {failures}" * bool(failures)
    if stats.optimizer:
        yield ", ".join(f"{name} {count:,}" for name, count in stats.optimizer.items())


def as_lines(profile: Profile, found: Sequence[Entry]) -> Iterator[str]:
    for row in times.rows(profile):
        time = times.spelled(row.timing) if row.timing else ""
        yield printable(f"  {row.label:<22}{f'{time:<16}' * bool(time)}{row.remark}".rstrip())
    yield from (printable(f"  {note}") for note in notes(profile))
    shown = on_the_first_screen(found)
    if shown:
        yield ""
    for number, entry in enumerate(shown, 1):
        yield printable(f"{number}. {entry.place}: {entry.summary}")
        yield from _quoted(entry)
        for text in (entry.cost.reason.text, *entry.remarks):
            yield from _wrapped(text, "   ")
    for text in pystats_lines(profile, shown):
        yield from _wrapped(f"pystats: {text}", "")


def _wrapped(text: str, margin: str) -> list[str]:
    return wrap(printable(text), _WIDTH, initial_indent=margin, subsequent_indent=f"{margin}  ")


def _quoted(entry: Entry) -> Iterator[str]:
    """Yield the source line, with carets under the expression if that is only a part of it."""
    line = entry.source.line(entry.line).encode(errors="replace")
    if not (text := printable(line.decode().strip())):
        return
    yield f"   | {text[: _WIDTH - 8]}" + "..." * (len(text) > _WIDTH - 8)
    start, end = entry.cost.instruction.columns or (0, 0)
    before, part = (each.decode(errors="replace") for each in (line[:start], line[start:end]))
    margin, width = len(printable(before.lstrip())), len(printable(part))
    if 0 < width < len(text) and margin + width <= _WIDTH - 8:
        yield f"   | {' ' * margin}{'^' * width}"


def as_json(profile: Profile, found: Sequence[Entry], sources: Sources) -> dict[str, Any]:
    samples = profile.samples
    return {
        **times.as_json(profile),
        "costliest": [
            {
                **_cost_json(each.cost, sources),
                "cost": each.share,
                "others": [_cost_json(other, sources) for other in each.cost.others],
            }
            for each in found
        ],
        "profile_notes": [*notes(profile)],
        "instructions": None if isinstance(samples, str) else round(samples.instructions),
        "pystats": profile.pystats and asdict(profile.pystats),
    }


def _cost_json(cost: Cost, sources: Sources) -> dict[str, Any]:
    source, instruction = sources.of(cost.name, cost.code), cost.instruction
    return {
        "module": source.module,
        "function": cost.name.function,
        "line": instruction.line,
        "source": source.line(instruction.line).strip(),
        "topic": cost.topic,
        "instruction": instruction.name,
        "count": round(instruction.runs),
        "reason": cost.reason.text,
        "operands": {reasons.spelled(instruction, kind): round(n, 3) for kind, n in cost.operands},
    }
