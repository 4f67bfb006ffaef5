"""A campaign folder as one HTML page, a Markdown summary and JUnit XML."""

from fuzzvm.report.digest.junit import as_junit
from fuzzvm.report.digest.model import Digest, read_digest
from fuzzvm.report.digest.page import as_html
from fuzzvm.report.digest.summary import as_markdown

__all__ = ["Digest", "as_html", "as_junit", "as_markdown", "read_digest"]
