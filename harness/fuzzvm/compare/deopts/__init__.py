"""Compares how CPython specializes and misses with what `vm-quick` predicts, site by site."""

from fuzzvm.compare.deopts.comparison import RESULTS_DIFFER, compare, sites_of
from fuzzvm.compare.deopts.records import Report, Side, Signal, SignalKind, Site, Totals, is_deopt
from fuzzvm.compare.deopts.trial import examine, follow

__all__ = [
    "RESULTS_DIFFER",
    "Report",
    "Side",
    "Signal",
    "SignalKind",
    "Site",
    "Totals",
    "compare",
    "examine",
    "follow",
    "is_deopt",
    "sites_of",
]
