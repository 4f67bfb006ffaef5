"""The page of `explain --report`: the first screen, and the source coloured by cost."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import pygments
from markupsafe import Markup
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from fuzzvm.costs.profile import Profile
from fuzzvm.costs.ranking import LEAST_SHARE, Cost, costs_of, total_of
from fuzzvm.costs.sources import Source, Sources
from fuzzvm.report import costs, html, times
from fuzzvm.report.markup import printable_lines

_MOST_FILES = 12
_WHOLE_FILE = 400  # lines, beyond which only those around the busy ones are shown
_CONTEXT = 3


@dataclass
class Line:
    number: int = 0
    code: Markup = field(default_factory=Markup)
    runs: float = 0
    work: float = 0
    """Its share of all instructions."""
    lost: float = 0
    """What is lost on it, as a share of the same."""
    costs: list[Cost] = field(default_factory=list)


@dataclass(frozen=True)
class File:
    source: Source
    lines: list[Line]


def as_html(title: str, profile: Profile, found: Sequence[costs.Entry], sources: Sources) -> str:
    files = _files(profile, found, sources)
    lines = [line for each in files for line in each.lines]
    rows = times.rows(profile)
    return html.render(
        "costs.html",
        {"time": times.spelled, "percent": "{:.1%}".format},
        title=title,
        rows=rows,
        slowest=max((each.timing.seconds for each in rows if each.timing), default=0) or 1,
        notes=[*costs.notes(profile)],
        entries=found,
        pystats=[*costs.pystats_lines(profile, found)],
        files=files,
        numbers={each.source: number for number, each in enumerate(files)},
        most_work=max((each.work for each in lines), default=0) or 1,
        most_lost=max((each.lost for each in lines), default=0) or 1,
    )


def _files(profile: Profile, found: Sequence[costs.Entry], sources: Sources) -> list[File]:
    """Return the script, and the other files that cost most."""
    by_source = defaultdict[Source, defaultdict[int, Line]](lambda: defaultdict(Line))
    if not isinstance(samples := profile.samples, str):
        for name, code in samples.codes.items():
            lines = by_source[sources.of(name, code)]
            for each in code.instructions.values():
                lines[each.line].runs = max(lines[each.line].runs, each.runs)
                lines[each.line].work += each.runs / (samples.instructions or 1)
        for cost in sorted(costs_of(profile), key=lambda each: -each.lost):
            line = by_source[sources.of(cost.name, cost.code)][cost.instruction.line]
            if cost.lost >= LEAST_SHARE / 10 * samples.instructions:
                line.costs.append(cost)
                line.lost = total_of(line.costs) / samples.instructions

    def weight(source: Source) -> float:
        return sum(each.work + each.lost for each in by_source[source].values())

    busiest = sorted(by_source, key=weight, reverse=True)[:_MOST_FILES]
    chosen = dict.fromkeys([sources.own, *(each.source for each in found), *busiest])
    return [File(each, _lines(each, by_source[each])) for each in chosen if each.lines]


def _lines(source: Source, measured: defaultdict[int, Line]) -> list[Line]:
    numbers = range(1, len(source.lines) + 1)
    shown = set(numbers)
    if len(numbers) > _WHOLE_FILE or source.module:
        busy = (n for n, each in measured.items() if each.costs or each.work >= LEAST_SHARE / 10)
        shown &= {n + near for n in busy for near in range(-_CONTEXT, _CONTEXT + 1)}
    text = printable_lines("\n".join(source.lines))
    coloured = pygments.highlight(text, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    for number, code in zip(numbers, coloured.split("\n"), strict=False):
        measured[number].number, measured[number].code = number, Markup(code)
    return [measured[number] for number in sorted(shown)]
