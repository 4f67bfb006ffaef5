"""What a region's cases need, and what else shows the same bug."""

from collections.abc import Iterator

from fuzzvm.causes.regions import Need, Region
from fuzzvm.generate.case import Dimension
from fuzzvm.report.markup import prose, table

_MOST_SHOWN = 6


def first_value(need: Need) -> str:
    """Return it with code in backticks."""
    return _marked(need, need.values[0])


def other_values(need: Need, most: int | None = None) -> list[str]:
    """Return the values that show the bug as well, and how many more there are than `most`."""
    others = [_marked(need, each) for each in need.values[1:]]
    rest = others[most:] if most else ()
    return others[:most] + [f"{len(rest):,} more"] * bool(rest)


def as_markdown(region: Region | None) -> Iterator[str]:
    """Yield a table, unless there is nothing to put in it."""
    rows = [
        [
            prose(each.dimension),
            prose(first_value(each)),
            "; ".join(map(prose, other_values(each, _MOST_SHOWN))),
        ]
        for each in (region.needs if region else ())
    ]
    if rows:
        yield table(["It needs", "As found", "Also shown by"], rows)


def _marked(need: Need, value: str) -> str:
    is_code = need.dimension in (Dimension.VALUE, Dimension.PROBE, Dimension.SEED)
    return f"`{value}`" if is_code else value
