"""What the pages share. Each is one file that needs no other, and no script."""

from collections.abc import Callable
from typing import Any

import jinja2
from markupsafe import Markup
from pygments.formatters import HtmlFormatter

from fuzzvm.report.markup import printable_lines
from fuzzvm.report.text import code_spans


def render(template: str, filters: dict[str, Callable[..., Any]], **values: object) -> str:
    folders = "templates", "digest/templates"
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader("fuzzvm.report", e) for e in folders]),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(filters, number="{:,}".format, prose=_prose)
    colours = {"light": _colours("xcode"), "dark": _colours("github-dark")}
    return environment.get_template(template).render(**colours, **values)


def _as_text(value: object) -> object:
    """Escaping leaves control characters and lone surrogates, so every value comes by here."""
    return value if isinstance(value, Markup) else printable_lines(str(value))


def _prose(text: str) -> Markup:
    """A sentence, in which only what stands in backticks is marked up, as code."""
    spans = code_spans(printable_lines(text))
    return Markup("").join(Markup("<code>{}</code>").format(e) if code else e for e, code in spans)


def _colours(style: str) -> Markup:
    rules = HtmlFormatter(style=style).get_token_style_defs(".source")  # type: ignore[no-untyped-call]
    return Markup("\n".join(rules))
