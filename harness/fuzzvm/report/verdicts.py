"""The verdict on one script."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from fuzzvm.compare import Blame, Result, Verdict
from fuzzvm.compare.chance import pins_of
from fuzzvm.compare.fingerprints import complaint_in
from fuzzvm.compare.outcomes import parting, shown
from fuzzvm.compare.verdict import Heat, Search
from fuzzvm.deopts import Report
from fuzzvm.report import sites
from fuzzvm.report.text import excerpt, printable
from fuzzvm.targets import Target
from fuzzvm.targets.engines import BASELINE, QUICK, UNCACHED, WARM
from fuzzvm.worker.protocol import Ending

_PLACES = 5


def as_json(file: str, target: Target, result: Result, deopts: Report) -> dict[str, Any]:
    difference = result.difference
    return {
        "file": file,
        "target": target.release,
        "verdict": result.verdict,
        "kind": result.kind,
        "blame": result.blame,
        "introduced": result.introduced,
        "engines": _compared(result),
        "left_out": dict(result.left_out),
        "difference": difference and {"place": difference.place, "values": _values(result)},
        "reason": result.reason,
        "cautions": list(result.cautions),
        "noise": list(result.noise),
        "heat": result.heat and asdict(result.heat),
        "search": result.search and _search_as_json(result.search),
        "like_stock": {name: name not in result.unlike_stock for name in result.stock},
        "dropped_env": list(result.dropped_env),
        **sites.as_json(deopts),
    }


def as_text(file: str, target: Target, result: Result, deopts: Report | None = None) -> str:
    lines = list(_lines(printable(file), target, result))
    if deopts and (deopts.all_signals or {WARM, QUICK} <= result.outcomes.keys()):
        lines += [f"  {line}" for line in sites.summary_lines(deopts)]
    if deopts:
        lines += [f"  {line}" for line in sites.left_out_lines(deopts.left_out)]
    return "\n".join(lines)


def _lines(file: str, target: Target, result: Result) -> Iterator[str]:
    start = f"{file}: {result.verdict} on {target.release}"
    if result.verdict is Verdict.AGREE:
        yield f"{start} ({', '.join(_compared(result))})"
        if result.crashes_everywhere:
            yield "  it crashes on every engine, so no tier is to blame; `minimize` reduces it"
        elif raised := next(iter(result.outcomes.values())).exception:
            yield f"  it raises on every engine: {excerpt(raised)}"
    elif result.difference is None:
        yield f"{start}: {printable(result.reason or '')}"
    else:
        difference = result.difference
        yield f"{start} ({result.kind}, blame: {result.blame})"
        if result.introduced is not None:
            yield f"  {origin_text(result.introduced)}"
        yield f"  {difference.place}:"
        around = parting(difference.expected, difference.actual)
        for name, value in _values(result).items():
            yield f"    {name:<9} {excerpt(value, around)}"
        crash = result.outcomes[result.tested or ""]
        if crash.ending is Ending.CRASH and (complaint := complaint_in(crash)):
            yield f"    {'':<9} {excerpt(complaint)}"
        if result.blame is Blame.VM:
            yield "  this is a defect of fuzzvm's own VM, not of CPython"
    if result.search:
        yield from (f"  {line}" for line in _search_lines(result.search, result))
    is_pinned = result.search and pins_of(result.search.course)  # which plain Python was not
    if result.stock and result.verdict is not Verdict.INCONCLUSIVE and not is_pinned:
        yield f"  {_stock_text(result)}"
    if result.heat:
        yield f"  {_heat_text(result.heat)}"
    if result.noise and result.verdict is not Verdict.INCONCLUSIVE:
        places = ", ".join(result.noise[:_PLACES]) + ", ..." * (len(result.noise) > _PLACES)
        yield f"  not compared: what varies on one engine alone, in {places}"
    yield from (f"  {line}" for line in dropped_lines(result.dropped_env))
    for name, reason in result.left_out.items():
        yield f"  {name} left out: {printable(reason)}"


def _search_as_json(search: Search) -> dict[str, Any]:
    return {"chance": search.sources, "runs": search.runs, "pinned": pins_of(search.course)}


def _search_lines(search: Search, result: Result) -> Iterator[str]:
    if pins := pins_of(search.course):
        yield "it fails only by chance, and does so with:"
        yield from (f"  {printable(pin)}" for pin in pins)
    elif search.runs and not result.has_crash:
        if search.sources:
            yield f"its course may depend on chance: it uses {', '.join(search.sources)}"
        seeds = "seeds, hash seeds" if search.sources else "hash seeds"
        yield (
            f"nothing failed in {search.runs} more runs, with other {seeds} and heap layouts, "
            "and with PYTHONMALLOC=debug"
        )


def _stock_text(result: Result) -> str:
    verb = "end" if result.has_crash else "do"
    if result.unlike_stock:
        return f"plain python does not {verb} as {' and '.join(result.unlike_stock)} here"
    return f"plain python {'ends' if result.has_crash else 'does'} as {' and '.join(result.stock)}"


def blame_text(blame: Blame | None) -> str:
    return f"blame: {blame}" if blame and blame.layer else "no tier is to blame"


def origin_text(introduced: bool) -> str:
    return (
        "introduced: the baseline passes"
        if introduced
        else "not introduced: the baseline fails too"
    )


def dropped_lines(names: Iterable[str]) -> list[str]:
    return [f"{printable(name)} was dropped: the target gets it only with --env" for name in names]


def _heat_text(heat: Heat) -> str:
    sites = f"{heat.specialized_sites or 'none':} of its sites specialized"
    if heat.executors is None:
        return f"it rests on: {sites}"
    if not heat.executors:
        return f"it rests on: {sites}, and no executor at its end (--stress builds them sooner)"
    return f"it rests on: {sites}, and {heat.executors} executor{'s' * (heat.executors > 1)}"


def _compared(result: Result) -> list[str]:
    return [name for name in result.outcomes if name not in (UNCACHED, BASELINE)]


def _values(result: Result) -> dict[str, str]:
    """What each engine has at the place of the difference."""
    assert result.difference is not None
    aspect, index = result.difference.aspect, result.difference.index
    names = [result.reference or ""] * (result.blame is Blame.RUNTIME) + _compared(result)
    return {name: shown(result.outcomes[name], aspect, index) for name in names}
