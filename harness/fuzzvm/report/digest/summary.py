"""GitHub-flavoured Markdown that fits a job summary."""

import html
import math
from collections.abc import Iterator

from fuzzvm.campaign.guide.coverage import KINDS
from fuzzvm.report.digest.model import Case, Digest
from fuzzvm.report.digest.words import counted, duration, moment, share
from fuzzvm.report.markup import fenced, quoted, table
from fuzzvm.report.sites import totals_text
from fuzzvm.report.text import excerpt

LIMIT = 900_000
"""Bytes. GitHub drops a summary of more than 1 MiB whole, and a job may add lines of its own."""

_REPRODUCER_CHARACTERS = 10_000
_LISTED = 20
_MOMENTS = 6


def as_markdown(digest: Digest) -> str:
    head, tail = list(_head(digest)), list(_tail(digest))
    room = LIMIT - sum(map(_size, [*head, *tail, _omission(len(digest.cases))]))
    blocks: list[str] = []
    for block in _findings(digest):
        room -= _size(block)
        if room < 0:
            blocks.append(_omission(len(digest.cases) - len(blocks)))
            break
        blocks.append(block)
    return "\n\n".join([*head, *blocks, *tail]) + "\n"


def _size(block: str) -> int:
    return len(block.encode()) + 2


def _omission(count: int) -> str:
    return f"**{counted(count, 'more finding')} did not fit here.** The HTML page has them all."


def _head(digest: Digest) -> Iterator[str]:
    campaign = digest.campaign
    yield f"# {digest.headline}" + f" on {quoted(', '.join(campaign.targets))}" * bool(
        campaign.targets
    )
    spent = f" in {duration(campaign.cpu_seconds)} of CPU" * bool(campaign.cpu_seconds)
    yield f"{counted(campaign.programs, 'program')}{spent}."
    if digest.cases:
        yield table(
            list(digest.sections), [[f"{len(each):,}" for each in digest.sections.values()]]
        )
    notices = digest.notices
    lines = [
        f"> - {each.message}" + f": {quoted(each.detail)}" * bool(each.detail)
        for each in notices[:_LISTED]
    ]
    if notices[_LISTED:]:
        lines.append(f"> - And {len(notices) - _LISTED:,} more")
    if lines:
        yield "\n".join(["> [!WARNING]", *lines])


def _findings(digest: Digest) -> Iterator[str]:
    """One block for each."""
    for heading, cases in digest.sections.items():
        for position, case in enumerate(cases):
            yield f"## {heading}\n\n" * (position == 0) + "\n\n".join(_finding(case))


def _finding(case: Case) -> Iterator[str]:
    finding = case.finding
    signature = html.escape(excerpt(finding.signature))
    hits = counted(finding.hits, "hit")
    yield f"<details><summary><code>{signature}</code>: {case.title}, {hits}</summary>"
    rows = [
        ["Expected", quoted(finding.reference), quoted(finding.expected)],
        ["Actual", quoted(finding.engine), quoted(finding.actual)],
    ]
    yield table(["", "Engine", "Outcome"], rows)
    if case.entries:
        names = ", ".join(quoted(entry.path.name) for entry in case.entries)
        cause = f": {quoted(case.cause)}" if case.cause else ""
        yield f"The corpus has this signature in {names}{cause}."
    if case.reproducer:
        yield fenced(case.reproducer[:_REPRODUCER_CHARACTERS], "python")
        if case.reproducer[_REPRODUCER_CHARACTERS:]:
            yield "**The reproducer is cut short here.**"
    date = f", found {quoted(moment(finding.found.date))}" * bool(finding.found.date)
    folder = quoted(f"findings/{finding.id}")
    yield f"Run {quoted(case.command)} in {folder}. Seen on {quoted(case.targets)}{date}."
    yield "</details>"


def _tail(digest: Digest) -> Iterator[str]:
    campaign = digest.campaign
    kinds = {kind: counts for kind in KINDS if (counts := campaign.coverage.of(kind))}
    if kinds:
        yield "## Coverage"
        yield table(["", "Reached", "Never reached"], (_reach(*each) for each in kinds.items()))
    if history := campaign.history:
        step = math.ceil(len(history) / _MOMENTS)
        rows = (
            [duration(point.cpu_seconds), f"{point.programs:,}", f"{point.findings:,}"]
            + [f"{point.reached.get(kind, 0):,}" for kind in kinds]
            for point in reversed(history[::-step])
        )
        yield "## Over time"
        yield table(["CPU", "Programs", "All findings", *(KINDS[kind] for kind in kinds)], rows)
    if digest.engines:
        yield "## Engines"
        engines = list(digest.engines.items())[:_LISTED]
        yield table(["Engine", "Programs"], ([quoted(name), f"{n:,}"] for name, n in engines))
        deopts = campaign.deopts
        yield f"Deopts: {totals_text(deopts) if deopts.sites else 'not compared'}."
        yield (
            f"Differences that were not confirmed: {digest.unconfirmed:,}. "
            f"Suspects still waiting: {len(campaign.waiting):,}."
        )


def _reach(kind: str, counts: dict[str, int]) -> list[str]:
    never = [name for name, count in counts.items() if not count]
    reached = len(counts) - len(never)
    names = " ".join(map(quoted, never[:_LISTED]))
    more = f" and {len(never) - _LISTED:,} more" * (len(never) > _LISTED)
    return [
        KINDS[kind],
        f"{reached:,} of {len(counts):,} ({share(reached, len(counts))})",
        names + more,
    ]
