"""Compares how CPython specializes and misses with what `vm-quick` predicts, site by site."""

from fuzzvm.deopts.comparison import compare, sites_of
from fuzzvm.deopts.findings import Confirmed, confirm, is_deopt
from fuzzvm.deopts.records import Report, Side, Signal, SignalKind, Site, Totals
from fuzzvm.deopts.reproducer import reproducer
from fuzzvm.deopts.trial import examine, follow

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
