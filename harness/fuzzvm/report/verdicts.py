"""The verdict on one script."""

from collections.abc import Iterator
from typing import Any

from fuzzvm.compare import Blame, Result, Verdict
from fuzzvm.compare.deopts import Report
from fuzzvm.compare.outcomes import parting, shown
from fuzzvm.report import sites
from fuzzvm.report.text import excerpt, printable
from fuzzvm.targets import Target
from fuzzvm.targets.engines import QUICK, UNCACHED, WARM
from fuzzvm.worker.protocol import Ending


def as_json(file: str, target: Target, result: Result, deopts: Report) -> dict[str, Any]:
    difference = result.difference
    return {
        "file": file,
        "target": target.release,
        "verdict": result.verdict,
        "kind": result.kind,
        "blame": result.blame,
        "engines": _compared(result),
        "left_out": dict(result.left_out),
        "difference": difference and {"place": difference.place, "values": _values(result)},
        "reason": result.reason,
        "cautions": list(result.cautions),
        **sites.as_json(deopts),
    }


def as_text(file: str, target: Target, result: Result, deopts: Report | None = None) -> str:
    lines = list(_lines(printable(file), target, result))
    if deopts and {WARM, QUICK} <= result.outcomes.keys():
        lines += [f"  {line}" for line in sites.summary_lines(deopts)]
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
        yield f"  {difference.place}:"
        around = parting(difference.expected, difference.actual)
        for name, value in _values(result).items():
            yield f"    {name:<9} {excerpt(value, around)}"
        crash = result.outcomes[result.suspect or ""]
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
    for topic in result.cautions:
        yield f"  caution: the script touches on {topic}, in which tiers may differ"
    for name, reason in result.left_out.items():
        yield f"  {name} left out: {printable(reason)}"


def _compared(result: Result) -> list[str]:
    return [name for name in result.outcomes if name != UNCACHED]


def _values(result: Result) -> dict[str, str]:
    """What each engine has at the place of the difference."""
    assert result.difference is not None
    aspect, index = result.difference.aspect, result.difference.index
    names = [UNCACHED] * (result.blame is Blame.RUNTIME) + _compared(result)
    return {name: shown(result.outcomes[name], aspect, index) for name in names}
