"""Decides which programs a campaign runs, from what the earlier ones reached."""

from fuzzvm.guide.coverage import Coverage
from fuzzvm.guide.steering import Guide, Order, merge_states

__all__ = ["Coverage", "Guide", "Order", "merge_states"]
