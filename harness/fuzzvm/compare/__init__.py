"""Decides whether engines disagree about a program, and whose fault that is."""

from fuzzvm.compare.judge import judge, suspicion
from fuzzvm.compare.outcomes import first_difference, same
from fuzzvm.compare.verdict import Blame, Difference, Kind, Result, Verdict

__all__ = [
    "Blame",
    "Difference",
    "Kind",
    "Result",
    "Verdict",
    "first_difference",
    "judge",
    "same",
    "suspicion",
]
