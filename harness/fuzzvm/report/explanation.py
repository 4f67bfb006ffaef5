"""What `explain` adds for a script that diverges: its reproducer and the evidence."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from fuzzvm.causes.evidence import Evidence
from fuzzvm.causes.explanation import Explanation
from fuzzvm.report import experiments, traces
from fuzzvm.report.markup import printable_lines
from fuzzvm.report.text import excerpt, printable


def as_json(explanation: Explanation | None) -> dict[str, Any]:
    if explanation is None:
        return dict.fromkeys(("evidence", "reproducer", "no_evidence"))
    cause, reproducer = explanation.cause, explanation.reproducer
    return {
        "evidence": cause and asdict(cause.evidence),
        "reproducer": reproducer,
        "no_evidence": explanation.obstacle,
    }


def as_lines(explanation: Explanation) -> Iterator[str]:
    divergence = explanation.divergence
    difference = divergence.difference
    yield from _section(
        f"It diverges ({divergence.kind}, blame: {divergence.blame}) in {difference.place}",
        [
            f"{divergence.reference:<9} {excerpt(difference.expected)}",
            f"{divergence.tested:<9} {excerpt(difference.actual)}",
        ],
    )
    if explanation.reproducer:
        yield from _section("Reduced", [explanation.reproducer.rstrip()])
    if explanation.cause:
        yield f"\nsignature: {printable(explanation.cause.signature)}"
        yield from _evidence_lines(explanation.cause.evidence)
    if explanation.obstacle:
        yield f"\nno evidence: {printable(explanation.obstacle)}"


def _evidence_lines(evidence: Evidence) -> Iterator[str]:
    yield from _section("Experiments", map(_sentence, experiments.results(evidence)))
    if pair := evidence.traces:
        yield from _section("Traces", traces.side_by_side(pair, evidence.micro_ops))
    yield from _section("Releases", map(_sentence, experiments.releases(evidence.releases)))
    if evidence.crash:
        for heading, text in experiments.crash_details(evidence.crash).items():
            yield from _section(heading, [text])


def _sentence(sentence: experiments.Sentence) -> str:
    return experiments.spelled(sentence, lambda text: f"`{excerpt(text)}`")


def _section(heading: str, lines: Iterable[str]) -> Iterator[str]:
    if text := "\n".join(lines):
        yield f"\n{heading}:"
        yield textwrap.indent(printable_lines(text), "  ")
