"""Compares how CPython specializes and misses with what `vm-quick` predicts, site by site."""

from fuzzvm.compare.deopts.comparison import compare, sites_of
from fuzzvm.compare.deopts.findings import Confirmed, confirm, is_deopt
from fuzzvm.compare.deopts.records import Report, Side, Signal, SignalKind, Site, Totals
from fuzzvm.compare.deopts.reproducer import reproducer
from fuzzvm.compare.deopts.trial import examine, follow

__all__ = [
    "Confirmed",
    "Report",
    "Side",
    "Signal",
    "SignalKind",
    "Site",
    "Totals",
    "compare",
    "confirm",
    "examine",
    "follow",
    "is_deopt",
    "reproducer",
    "sites_of",
]
