"""A campaign's page."""

import re
from collections.abc import Callable
from typing import Any

import pygments
from markupsafe import Markup
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from fuzzvm.report import changed_lines, experiments, html, needs, traces
from fuzzvm.report.coverage import reach_of
from fuzzvm.report.digest import charts, words
from fuzzvm.report.digest.model import Digest, families_of
from fuzzvm.report.markup import printable_lines

_HEADER = re.compile(r"\A# /// script\n(?:#.*\n)*?# ///\n")
_HIGHLIGHTED_CHARACTERS = 50_000  # Pygments multiplies the size by ten


def as_html(digest: Digest) -> str:
    filters = dict[str, Callable[..., Any]](
        counted=words.counted,
        crash_details=experiments.crash_details,
        diff_rows=changed_lines.marked_hunks,
        duration=words.duration,
        families=charts.families,
        first_value=needs.first_value,
        heat=charts.heat,
        highlighted=_highlighted,
        listed=changed_lines.listed,
        moment=words.moment,
        other_values=needs.other_values,
        relatives=families_of,
        releases=experiments.releases,
        results=experiments.results,
        share=words.share,
        tally=changed_lines.tally,
        trace_rows=traces.rows,
    )
    return html.render(
        "page.html",
        filters,
        digest=digest,
        campaign=digest.campaign,
        charts=charts.charts(digest),
        maps=reach_of(digest.campaign.coverage),
    )


def _highlighted(source: str) -> Markup:
    """A reproducer as HTML, without its header but with the file's line numbers."""
    source = printable_lines(source)
    code = _HEADER.sub("", source)
    if len(code) > _HIGHLIGHTED_CHARACTERS:
        return Markup('<div class="source"><pre>{}</pre></div>').format(code)
    first = 1 + source.count("\n") - code.count("\n")
    formatter = HtmlFormatter(cssclass="source", linenos="inline", linenostart=first)
    return Markup(pygments.highlight(code, PythonLexer(stripnl=False), formatter))
