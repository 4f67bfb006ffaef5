"""Deopt signals: signs that a site or a loop is optimized badly, although its results are right.

`kinds` lists them, each with its detector. `reproducers` makes a script that shows one.
"""

from fuzzvm.deopts.baseline import not_old, regressions, worse
from fuzzvm.deopts.comparison import RESULTS_DIFFER, compare, sites_of
from fuzzvm.deopts.examination import after_check, examine, find_signal, follow, with_jit_signals
from fuzzvm.deopts.jit_signals import JitSignal
from fuzzvm.deopts.kinds import SignalKind, is_deopt, kind_of
from fuzzvm.deopts.left_out import signals_left_out
from fuzzvm.deopts.records import Place, Signal, Site, SiteOnEngine
from fuzzvm.deopts.report import AnySignal, Report, Totals, by_cause
from fuzzvm.deopts.reproducers import reproducer
from fuzzvm.deopts.steady import may_have_signals, signatures_on_baseline, steady_signals

__all__ = [
    "RESULTS_DIFFER",
    "AnySignal",
    "JitSignal",
    "Place",
    "Report",
    "Signal",
    "SignalKind",
    "Site",
    "SiteOnEngine",
    "Totals",
    "after_check",
    "by_cause",
    "compare",
    "examine",
    "find_signal",
    "follow",
    "is_deopt",
    "kind_of",
    "may_have_signals",
    "not_old",
    "regressions",
    "reproducer",
    "signals_left_out",
    "signatures_on_baseline",
    "sites_of",
    "steady_signals",
    "with_jit_signals",
    "worse",
]
