"""How two builds differ on one script."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from math import isinf
from typing import Any

from fuzzvm.compare import Verdict
from fuzzvm.compare.outcomes import parting
from fuzzvm.costs.builds import Contrast
from fuzzvm.costs.changes import Change, LoopOnBuild, Seen, SiteOnBuild
from fuzzvm.costs.timing import Ratio
from fuzzvm.report import times
from fuzzvm.report.text import excerpt, printable
from fuzzvm.targets.engines import NATIVE

_CHANGES_SHOWN = 10


def verdict(contrast: Contrast) -> Verdict:
    if contrast.results:
        return Verdict.DIVERGE
    return Verdict.AGREE if contrast.engines else Verdict.INCONCLUSIVE


def as_json(file: str, names: Sequence[str], contrast: Contrast) -> dict[str, Any]:
    return {
        "file": file,
        "targets": list(names),
        "verdict": verdict(contrast),
        "engines": list(contrast.engines),
        "results": [
            {
                "engine": engine,
                "kind": each.kind,
                "place": each.place,
                "values": [each.expected, each.actual],
            }
            for engine, each in contrast.results.items()
        ],
        "builds": [
            {"target": name, **times.as_json(profile)}
            for name, profile in zip(names, contrast.profiles, strict=True)
        ],
        "faster": {
            engine: None if ratio.is_noise else names[ratio.value < 1]
            for engine, ratio in contrast.ratios.items()
        },
        "compared_sites": contrast.compared_sites,
        "sites": [*map(_change_json, contrast.sites)],
        "executors": [*map(_change_json, contrast.loops)],
        "costliest": [*map(_change_json, contrast.changes[:_CHANGES_SHOWN])],
        "notes": list(contrast.notes),
    }


def _change_json(change: Change) -> dict[str, Any]:
    seen, instruction = change.seen, change.where.instruction
    absent = None if instruction else asdict(LoopOnBuild())
    return {
        "module": seen.source.module,
        "function": seen.function,
        "line": seen.line,
        "instruction": instruction,
        "cost": round(change.lost),
        "builds": [asdict(each.state) if each else absent for each in change.builds],
    }


def as_text(file: str, names: Sequence[str], contrast: Contrast) -> str:
    return "\n".join(map(printable, _lines(file, names, contrast)))


def _lines(file: str, names: Sequence[str], contrast: Contrast) -> Iterator[str]:
    results = {
        Verdict.AGREE: f"same results ({', '.join(contrast.engines)})",
        Verdict.DIVERGE: f"results differ ({', '.join(contrast.results)})",
        Verdict.INCONCLUSIVE: "results not compared",
    }[verdict(contrast)]
    sites = f"; {len(contrast.sites):,} of {contrast.compared_sites:,} sites differ"
    yield f"{file}: {results}" + sites * bool(contrast.compared_sites)
    labels = [name.ljust(max(map(len, names))) for name in names]
    for engine, difference in contrast.results.items():
        yield f"  {engine}, {difference.place}:"
        around = parting(difference.expected, difference.actual)
        for label, value in zip(labels, (difference.expected, difference.actual), strict=True):
            yield f"    {label}  {excerpt(value, around)}"
    for engine in filter(contrast.ratios.get, NATIVE):
        first, second = (
            times.spelled(each.stopwatch.timings[engine]) for each in contrast.profiles
        )
        yield f"  {engine:<4}  {first} against {second}: {_outcome(contrast.ratios[engine], names)}"
    for change in contrast.changes[:_CHANGES_SHOWN]:
        seen, topic = change.seen, change.where.instruction or "executors"
        place = f"{seen.source.module}, " * bool(seen.source.module) + f"line {seen.line}"
        yield f"  {place}, {topic}: {excerpt(seen.source.line(seen.line).strip())}"
        for label, each in zip(labels, change.builds, strict=True):
            yield f"    {label}  {_state_text(each, change)}"
    if rest := len(contrast.changes[_CHANGES_SHOWN:]):
        yield f"  and {rest:,} more that cost less (see --json)"
    yield from (f"  {note}" for note in contrast.notes)


def _outcome(ratio: Ratio, names: Sequence[str]) -> str:
    if isinf(ratio.margin):
        return "within the noise of so short a script"
    if ratio.is_noise:
        return f"within the noise of {ratio.margin - 1:.0%}"
    return f"{names[ratio.value < 1]} is {max(ratio.value, 1 / ratio.value):.2f} times as fast"


def _state_text(seen: Seen | None, change: Change) -> str:
    state = seen.state if seen else None
    if isinstance(state, SiteOnBuild):
        return state.text + "".join(f"  [{kind}]" for kind in state.signals)
    if change.where.instruction:
        return "no such site ran"
    states = [each.state for each in change.builds if each and isinstance(each.state, LoopOnBuild)]
    loop, parts = state or LoopOnBuild(), []
    if any(each.executors for each in states):
        parts.append(f"{loop.executors:,} built, {loop.invalidated:,} invalidated")
    if any(each.text for each in states):
        parts.append(loop.text or "no trace is left here")
    return "; ".join(parts)
