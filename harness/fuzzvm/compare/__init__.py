"""Decides whether two sides disagree about a program, and whose fault that is."""

from fuzzvm.compare.comparison import Answer, Care, Comparison, Subject
from fuzzvm.compare.judge import comparison_for, judge, suspicion
from fuzzvm.compare.outcomes import first_difference, same
from fuzzvm.compare.sides import Side
from fuzzvm.compare.verdict import Blame, Difference, Divergence, Kind, Result, Verdict

__all__ = [
    "Answer",
    "Blame",
    "Care",
    "Comparison",
    "Difference",
    "Divergence",
    "Kind",
    "Result",
    "Side",
    "Subject",
    "Verdict",
    "comparison_for",
    "first_difference",
    "judge",
    "same",
    "suspicion",
]
