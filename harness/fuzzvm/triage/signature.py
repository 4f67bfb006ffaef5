"""Names a difference so that programs which show the same bug tend to share the name."""

from collections.abc import Iterable

from fuzzvm.oracle import Blame, Difference

_TELLING_TAGS = ("operation:", "change:")


def signature(blame: Blame, difference: Difference, tags: Iterable[str]) -> str:
    telling = sorted({tag for tag in tags if tag.startswith(_TELLING_TAGS)})
    return " ".join([blame, difference.kind, *telling])
