"""The verdict on one script."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from fuzzvm.compare import Blame, Result, Verdict
from fuzzvm.compare.outcomes import parting, shown
from fuzzvm.compare.verdict import Heat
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
        if all(outcome.ending is Ending.CRASH for outcome in result.outcomes.values()):
            yield "  it crashes on every engine"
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
        if crash.ending is Ending.CRASH:
            for line in crash.stderr.decode(errors="replace").splitlines()[:3]:
                yield f"    {'':<9} {excerpt(line)}"
        if (
            result.blame is Blame.VM
            and result.outcomes[result.reference or ""].ending is Ending.CRASH
        ):
            yield "  CPython crashes even with nothing specialized; only fuzzvm's own VM does not"
        elif result.blame is Blame.VM:
            yield "  this is a defect of fuzzvm's own VM, not of CPython"
    if result.heat:
        yield f"  {_heat_text(result.heat)}"
    if result.noise and result.verdict is not Verdict.INCONCLUSIVE:
        places = ", ".join(result.noise[:_PLACES]) + ", ..." * (len(result.noise) > _PLACES)
        yield f"  not compared: what varies on one engine alone, in {places}"
    yield from (f"  {line}" for line in dropped_lines(result.dropped_env))
    for name, reason in result.left_out.items():
        yield f"  {name} left out: {printable(reason)}"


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
