"""Decides which programs a campaign runs, from what the earlier ones reached."""

from fuzzvm.guide.coverage import Coverage
from fuzzvm.guide.orders import Lessons, Order, Origin
from fuzzvm.guide.state import State, merge_states
from fuzzvm.guide.steering import Guide

__all__ = ["Coverage", "Guide", "Lessons", "Order", "Origin", "State", "merge_states"]
