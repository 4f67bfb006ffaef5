"""What a run of test suites comes to."""

from collections.abc import Iterator
from typing import Any

from fuzzvm.report.text import excerpt, printable
from fuzzvm.report.verdicts import origin_text
from fuzzvm.suite.sessions import OUTCOMES
from fuzzvm.suite.tally import Tally

_UNSTABLE_SHOWN = 10


def as_json(tally: Tally) -> dict[str, Any]:
    needs = {name: [s.name for s in each.case.plan[:-1]] for name, each in tally.differing.items()}
    return {
        "tests": tally.tests,
        "outcomes": {name: tally.outcomes[name] for name in OUTCOMES},
        "differing": sorted(tally.differing),
        "needs_earlier": {name: tests for name, tests in needs.items() if tests},
        "unstable": tally.unstable,
        "problems": tally.problems,
        "engines": tally.engines,
        "functions": len(tally.functions),
        "specialized": len(tally.specialized),
        "in_executors": len(tally.compiled),
        "deopt_signals": sorted({*tally.signals}),
    }


def as_lines(tally: Tally) -> Iterator[str]:
    counts = f"{len(tally.differing)} differing, {len(tally.unstable)} unstable"
    engines = f" on {', '.join(tally.engines)}" * bool(tally.engines)
    yield f"{tally.tests:,} tests compared{engines}: {counts}"
    yield f"  on cold, {', '.join(f'{tally.outcomes[name]:,} {name}' for name in OUTCOMES)}"
    for name, each in sorted(tally.differing.items()):
        found = each.divergence
        what = name if each.case.step.test else f"the import of {name}"
        yield printable(f"  differs: {what} ({found.kind}, blame: {found.blame})")
        yield f"    {found.reference:<9} {excerpt(found.difference.expected)}"
        yield f"    {found.tested:<9} {excerpt(found.difference.actual)}"
        if earlier := [step.name for step in each.case.plan[:-1]]:
            yield printable(f"    only after {', '.join(earlier)}")
        if found.introduced is not None:
            yield f"    {origin_text(found.introduced)}"
    yield from (printable(f"  unstable: {name}") for name in tally.unstable[:_UNSTABLE_SHOWN])
    yield from (printable(f"  {line}") for line in (*tally.problems, *sorted({*tally.signals})))
    if tally.functions:
        yield (
            f"  of {len(tally.functions):,} functions under test, {len(tally.specialized):,} "
            f"specialized and {len(tally.compiled):,} had an executor"
        )
