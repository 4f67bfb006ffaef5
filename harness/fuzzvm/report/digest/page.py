"""One HTML page that needs no other file and no script."""

import re

import jinja2
import pygments
from markupsafe import Markup
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from fuzzvm.report import changed_lines, experiments, needs, traces
from fuzzvm.report.coverage import reach_of
from fuzzvm.report.digest import charts, words
from fuzzvm.report.digest.model import Digest, families_of
from fuzzvm.report.markup import printable_lines
from fuzzvm.report.text import code_spans

_HEADER = re.compile(r"\A# /// script\n(?:#.*\n)*?# ///\n")
_HIGHLIGHTED_CHARACTERS = 50_000  # Pygments multiplies the size by ten


def as_html(digest: Digest) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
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
        number="{:,}".format,
        other_values=needs.other_values,
        prose=_prose,
        relatives=families_of,
        releases=experiments.releases,
        results=experiments.results,
        share=words.share,
        tally=changed_lines.tally,
        trace_rows=traces.rows,
    )
    return environment.get_template("page.html").render(
        digest=digest,
        campaign=digest.campaign,
        charts=charts.charts(digest),
        maps=reach_of(digest.campaign.coverage),
        light=_colours("xcode"),
        dark=_colours("github-dark"),
    )


def _as_text(value: object) -> object:
    """Escaping leaves control characters and lone surrogates, so every value comes by here."""
    return value if isinstance(value, Markup) else printable_lines(str(value))


def _prose(text: str) -> Markup:
    """A sentence, in which only what stands in backticks is marked up, as code."""
    spans = code_spans(printable_lines(text))
    return Markup("").join(Markup("<code>{}</code>").format(e) if code else e for e, code in spans)


def _highlighted(source: str) -> Markup:
    """A reproducer as HTML, without its header but with the file's line numbers."""
    source = printable_lines(source)
    code = _HEADER.sub("", source)
    if len(code) > _HIGHLIGHTED_CHARACTERS:
        return Markup('<div class="source"><pre>{}</pre></div>').format(code)
    first = 1 + source.count("\n") - code.count("\n")
    formatter = HtmlFormatter(cssclass="source", linenos="inline", linenostart=first)
    return Markup(pygments.highlight(code, PythonLexer(stripnl=False), formatter))


def _colours(style: str) -> Markup:
    rules = HtmlFormatter(style=style).get_token_style_defs(".source")  # type: ignore[no-untyped-call]
    return Markup("\n".join(rules))
