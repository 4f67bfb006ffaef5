"""Turns a divergence into a short reproducer."""

from fuzzvm.reduce.driver import Reduction, Step, budget_for
from fuzzvm.reduce.reproducer import Reproducer
from fuzzvm.reduce.stage import Stage

__all__ = ["Reduction", "Reproducer", "Stage", "Step", "budget_for"]
