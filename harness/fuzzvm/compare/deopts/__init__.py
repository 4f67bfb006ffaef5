"""Compares how CPython specializes and misses with what `vm-quick` predicts, site by site."""

from fuzzvm.compare.deopts.baseline import regressions, worse
from fuzzvm.compare.deopts.comparison import RESULTS_DIFFER, compare, sites_of
from fuzzvm.compare.deopts.records import (
    Place,
    Report,
    Side,
    Signal,
    SignalKind,
    Site,
    Totals,
    is_deopt,
)
from fuzzvm.compare.deopts.trial import examine, find_signal, follow

__all__ = [
    "RESULTS_DIFFER",
    "Place",
    "Report",
    "Side",
    "Signal",
    "SignalKind",
    "Site",
    "Totals",
    "compare",
    "examine",
    "find_signal",
    "follow",
    "is_deopt",
    "regressions",
    "sites_of",
    "worse",
]
