"""The full listing of `explain`: the source, with each site and executor under its line."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from textwrap import wrap
from typing import Any

from fuzzvm.costs.details import Details
from fuzzvm.costs.profile import Profile
from fuzzvm.costs.sources import Source, Sources
from fuzzvm.deopts import Report, Site
from fuzzvm.deopts.executors import Executor
from fuzzvm.report import sites
from fuzzvm.report.text import printable
from fuzzvm.worker.protocol.costs import Instruction, SiteSamples

_WIDTH = 84
_MARGIN = f"{'':5} |   "


def as_json(profile: Profile, details: Details, sources: Sources) -> dict[str, Any]:
    record, executors = sites.as_json(details.report, histories=True), details.executors
    unknown = sites.side_json(None, history=True)
    record["sites"] += [
        {
            "module": source.module,
            "line": instruction.line,
            "function": function,
            "instruction": instruction.name,
            "agreed": False,
            "sampled": True,
            "cpython": {**unknown, "specialized": site.form, "misses": round(site.misses)},
            "vm": {**unknown, "hits": None, "guard": None},
        }
        for source, function, instruction, site in _only_sampled(profile, details.report, sources)
    ]
    return {
        **record,
        "executors": [] if isinstance(executors, str) else [*map(asdict, executors)],
        "executors_skipped": executors if isinstance(executors, str) else None,
        "vm_traces": [*map(asdict, details.traces)],
    }


def _only_sampled(
    profile: Profile, report: Report, sources: Sources
) -> Iterator[tuple[Source, str, Instruction, SiteSamples]]:
    """Yield the sites that stand in for those which were not followed, as in a free thread."""
    followed = {(each.place.function, each.place.line) for each in report.sites}
    for name, code in ({} if isinstance(profile.samples, str) else profile.samples.codes).items():
        source = sources.of(name, code)
        for at, site in code.sites.items() if source is sources.own or not followed else ():
            if (name.function, code.instructions[at].line) not in followed:
                yield source, name.function, code.instructions[at], site


def as_lines(profile: Profile, details: Details, sources: Sources) -> Iterator[str]:
    report, executors = details.report, details.executors
    remarks = defaultdict[tuple[str, int], list[str]](list)  # by module and line
    readable = () if isinstance(executors, str) else executors
    for place, group in groupby(readable, lambda each: (each.module or "", each.line)):
        remarks[place] += (f"* {text}" for text in _executor_lines([*group]))
    for each in details.traces:
        said = f"invalidated x{each.count:,}, since {each.lost} changed" if each.lost else "a trace"
        remarks["", each.line].append(f"* vm-jit: {said}")
    for site in report.sites:
        marks = "".join(f"  [{each.kind}]" for each in report.signals if each.site is site)
        history = (f"    {line}" for line in sites.history_lines(site))
        remarks[site.place.module, site.place.line] += f"> {_heading(site)}{marks}", *history
    for source, _, instruction, samples in _only_sampled(profile, report, sources):
        if source is sources.own:
            counts = f"{instruction.runs:,.0f} runs, {samples.misses:,.0f} misses"
            remarks["", instruction.line].append(
                f"> {samples.form or instruction.name}, sampled: {counts}"
            )

    for number, text in enumerate(sources.own.lines, 1):
        yield printable(f"{number:5} | {text.expandtabs()}").rstrip()
        yield from (printable(_MARGIN + each) for each in remarks.get(("", number), ()))
    for module, line in sorted(place for place in remarks if place[0]):
        yield printable(f"{module}:{line}")
        yield from (printable(_MARGIN + each) for each in remarks[module, line])
    if isinstance(executors, str):
        yield printable(f"executors not followed: {executors}")
    yield from [*sites.summary_lines(report)] or ["no adaptive site ran"]
    yield from sites.left_out_lines(report.left_out)


def _heading(site: Site) -> str:
    side = site.cpython
    text = side.final.instruction
    if site.vm and site.vm.ledger.hits:
        text += f", {site.vm.ledger.hits:,} hits"
    if site.missed:
        text += f", {'some' if side.misses is None else format(side.misses, ',')} misses"
    return text if side.specialized or site.missed else f"{text}, not specialized"


def _executor_lines(executors: Sequence[Executor]) -> Iterator[str]:
    if lost := sum(each.invalidated for each in executors):
        yield f"executors invalidated: {lost}"
    for executor in executors:
        yield f"{'invalidated ' * executor.invalidated}executor of {len(executor.uops)} micro-ops"
        indent = " " * 4
        yield from wrap(
            " ".join(executor.uops), _WIDTH, initial_indent=indent, subsequent_indent=indent
        )
        for each in executor.exits if not executor.invalidated else ():
            if each.taken != 0:
                often = "until it was hot" if each.taken is None else f"x{each.taken:,}"
                where = f" of {each.function}" * (each.function != executor.function)
                yield f"{indent}left at {each.guard} for line {each.line}{where}, {often}"
