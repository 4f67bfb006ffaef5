"""Decides whether engines disagree about a program, and whose fault that is."""

from fuzzvm.oracle.compare import first_difference, same
from fuzzvm.oracle.judge import judge, suspicion
from fuzzvm.oracle.verdict import Blame, Difference, Kind, Result, Verdict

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
