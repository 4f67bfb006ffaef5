"""Compares how CPython specializes and misses with what `vm-quick` predicts, site by site."""

from fuzzvm.compare.deopts.baseline import regressions, worse
from fuzzvm.compare.deopts.comparison import RESULTS_DIFFER, compare, sites_of
from fuzzvm.compare.deopts.examination import examine, find_signal, follow, with_jit_signals
from fuzzvm.compare.deopts.records import Place, Signal, SignalKind, Site, SiteOnEngine, is_deopt
from fuzzvm.compare.deopts.report import AnySignal, Report, Totals, by_cause

__all__ = [
    "RESULTS_DIFFER",
    "AnySignal",
    "Place",
    "Report",
    "Signal",
    "SignalKind",
    "Site",
    "SiteOnEngine",
    "Totals",
    "by_cause",
    "compare",
    "examine",
    "find_signal",
    "follow",
    "is_deopt",
    "regressions",
    "sites_of",
    "with_jit_signals",
    "worse",
]
