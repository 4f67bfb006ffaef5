"""Names a difference so that programs which show the same bug tend to share the name."""

from collections.abc import Iterable
from itertools import pairwise

from fuzzvm.compare import Blame, Difference, Kind
from fuzzvm.compare.outcomes import enclosing, parting

_TELLING_TAGS = ("operation:", "change:", "seed:")


def signature(blame: Blame, difference: Difference, tags: Iterable[str]) -> str:
    """The blame and kind, then the operation and the change that the scenario was built around.

    If an exception is right but for one field, the field takes the place of the change: such a bug
    shows whenever the operation raises.
    """
    shown = symptom(blame, difference)
    telling = sorted({tag for tag in tags if tag.startswith(_TELLING_TAGS)}, reverse=True)
    if "field:" in shown:
        telling = [tag for tag in telling if not tag.startswith("change:")]
    return " ".join([shown, *telling])


def symptom(blame: Blame, difference: Difference) -> str:
    field = _differing_field(difference) if difference.kind is Kind.EXCEPTION else None
    return f"{blame} {difference.kind}" + (f" field:{field}" if field else "")


def _differing_field(difference: Difference) -> str | None:
    at = parting(difference.expected, difference.actual)
    one, other = enclosing(difference.expected, at), enclosing(difference.actual, at)
    for (owner, label), pair in zip(pairwise(one), pairwise(other), strict=False):
        if label.endswith("=") and (owner, label) == pair:
            return f"{owner}.{label.removesuffix('=')}"
    return None
