"""GitHub-flavoured Markdown that fits a job summary."""

import html
import math
from collections.abc import Iterator

from fuzzvm.report import changed_lines, needs
from fuzzvm.report.coverage import Reach, reach_of
from fuzzvm.report.digest.model import Case, Digest
from fuzzvm.report.digest.words import counted, duration, moment, share
from fuzzvm.report.markup import fenced, prose, quoted, table
from fuzzvm.report.sites import totals_text
from fuzzvm.report.text import code_spans, printable

LIMIT = 900_000
"""Bytes. GitHub drops a summary of more than 1 MiB whole, and a job may add lines of its own."""

_REPRODUCER_CHARACTERS = 10_000
_TITLE_CHARACTERS = 500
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
    cases = f"{counted(digest.cases_tried, 'case')} of " * bool(digest.cases_tried)
    sweep = f"; {digest.sweep}" * bool(digest.sweep)
    yield f"{cases}{counted(campaign.programs, 'program')}{spent}{sweep}."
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
    """One block of Markdown for each finding, so that the list can be cut between any two."""
    for heading, cases in digest.sections.items():
        for position, case in enumerate(cases):
            yield f"## {heading}\n\n" * (position == 0) + "\n\n".join(_finding(case))


def _finding(case: Case) -> Iterator[str]:
    finding = case.finding
    title = "".join(
        f"<code>{html.escape(piece)}</code>" if is_code else html.escape(piece)
        for piece, is_code in code_spans(printable(case.title[:_TITLE_CHARACTERS]))
    )
    hits = counted(finding.hits, "hit")
    yield f"<details><summary>{title} ({hits})</summary>"
    yield f"Signature: {quoted(finding.signature)}"
    rows = [
        ["Expected", quoted(finding.reference), quoted(finding.expected)],
        ["Actual", quoted(finding.engine), quoted(finding.actual)],
    ]
    yield table(["", "Engine", "Outcome"], rows)
    yield from needs.as_markdown(case.region)
    if others := case.other_titles[:_LISTED]:
        yield "\n".join(["The same bug shows in other ways:", *(f"- {prose(e)}" for e in others)])
    if finding.changed_lines:
        yield f"Changed lines that it runs: {quoted(changed_lines.listed(finding.changed_lines))}"
    if consequences := case.consequences[:_LISTED]:
        yield "\n".join(["Deopts that follow from it:", *(f"- {prose(e)}" for e in consequences)])
    if case.resemblance:
        yield prose(case.resemblance)
    if case.entries:
        names = ", ".join(quoted(entry.path.name) for entry in case.entries)
        cause = f": {quoted(case.cause)}" if case.cause else ""
        yield f"The corpus has this signature in {names}{cause}."
    if case.reproducer:
        yield fenced(case.reproducer[:_REPRODUCER_CHARACTERS], "python")
        if case.reproducer[_REPRODUCER_CHARACTERS:]:
            yield "**The reproducer is cut short here.**"
    folder, date = quoted(f"findings/{finding.id}"), quoted(moment(finding.found.date))
    yield f"Run {quoted(case.command)} in {folder}. Seen on {quoted(case.targets)}, found {date}."
    yield "</details>"


def _tail(digest: Digest) -> Iterator[str]:
    campaign = digest.campaign
    if digest.changed_lines:
        yield from changed_lines.as_markdown(digest.changed_lines)
    kinds = reach_of(campaign.coverage)
    if kinds:
        yield "## Coverage"
        yield table(["", "Reached", "Never reached"], map(_reach_row, kinds.values()))
    if history := campaign.history:
        step = math.ceil(len(history) / _MOMENTS)
        rows = (
            [duration(point.cpu_seconds), f"{point.programs:,}", f"{point.findings:,}"]
            + [f"{point.reached.get(kind, 0):,}" for kind in kinds]
            for point in reversed(history[::-step])
        )
        yield "## Over time"
        yield table(
            ["CPU", "Programs", "All findings", *(each.title for each in kinds.values())], rows
        )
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
    if digest.rejected:
        yield "## Rejected suspects"
        reasons = ([quoted(f"rejected/{e.name}"), quoted(e.reason)] for e in digest.rejected)
        yield table(["Source", "Reason"], reasons)


def _reach_row(reach: Reach) -> list[str]:
    names = " ".join(map(quoted, reach.never[:_LISTED]))
    more = f" and {len(reach.never) - _LISTED:,} more" * (len(reach.never) > _LISTED)
    reached = f"{reach.reached:,} of {reach.total:,} ({share(reach.reached, reach.total)})"
    return [reach.title, reached, names + more]
