"""How two builds differ on one script."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from fuzzvm.compare import Verdict
from fuzzvm.compare.outcomes import parting
from fuzzvm.deopts import Signal, Site
from fuzzvm.deopts.builds import Contrast
from fuzzvm.report.sites import side_json
from fuzzvm.report.text import excerpt, printable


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
        "compared_sites": contrast.compared_sites,
        "sites": [
            {
                "line": change.place.line,
                "function": change.place.function,
                "instruction": change.place.instruction,
                "builds": [
                    site and {**side_json(site.cpython), "signals": [s.kind for s in signals]}
                    for site, signals in zip(change.sites, change.signals, strict=True)
                ],
            }
            for change in contrast.changes
        ],
        "executors": [
            {"line": line, "builds": [*map(asdict, pair)]} for line, pair in contrast.loops.items()
        ],
        "notes": list(contrast.notes),
    }


def as_text(file: str, source: str, names: Sequence[str], contrast: Contrast) -> str:
    return "\n".join(_lines(printable(file), source.split("\n"), names, contrast))


def _lines(file: str, source: list[str], names: Sequence[str], contrast: Contrast) -> Iterator[str]:
    results = {
        Verdict.AGREE: f"same results ({', '.join(contrast.engines)})",
        Verdict.DIVERGE: f"results differ ({', '.join(contrast.results)})",
        Verdict.INCONCLUSIVE: "results not compared",
    }[verdict(contrast)]
    sites = f"; {len(contrast.changes):,} of {contrast.compared_sites:,} sites differ"
    yield f"{file}: {results}" + sites * bool(contrast.compared_sites)
    labels = [printable(name).ljust(max(map(len, names))) for name in names]
    for engine, difference in contrast.results.items():
        yield f"  {engine}, {difference.place}:"
        around = parting(difference.expected, difference.actual)
        for label, value in zip(labels, (difference.expected, difference.actual), strict=True):
            yield f"    {label}  {excerpt(value, around)}"
    for change in contrast.changes:
        place = change.place
        text = "".join(source[place.line - 1 : place.line]).strip()
        yield f"  line {place.line}, {place.instruction}: {excerpt(text)}"
        for label, site, signals in zip(labels, change.sites, change.signals, strict=True):
            yield f"    {label}  {_site_text(site, signals)}"
    for line, pair in contrast.loops.items():
        yield f"  line {line}, executors: {excerpt(''.join(source[line - 1 : line]).strip())}"
        for label, each in zip(labels, pair, strict=True):
            yield f"    {label}  {each.executors:,} built, {each.invalidated:,} invalidated"
    for note in contrast.notes:
        yield f"  {printable(note)}"


def _site_text(site: Site | None, signals: Sequence[Signal]) -> str:
    if site is None:
        return "no such site ran"
    side = site.cpython
    backed_off = any(event.kind == "back off" for event in side.history)
    text = side.specialized or ("backed off" if backed_off else "not specialized")
    text += f", {'unknown' if side.misses is None else format(side.misses, ',')} misses"
    if site.agreed and site.vm and site.vm.ledger.last_guard:
        text += f" ({site.vm.ledger.last_guard})"
    return text + "".join(f"  [{signal.kind}]" for signal in signals)
