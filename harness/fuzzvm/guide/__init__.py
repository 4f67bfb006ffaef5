"""Decides which programs a campaign runs, from what the earlier ones reached."""

from fuzzvm.guide.coverage import Coverage
from fuzzvm.guide.orders import Lessons, Order, Origin
from fuzzvm.guide.seeds import objection
from fuzzvm.guide.steering import Guide, merge_states

__all__ = ["Coverage", "Guide", "Lessons", "Order", "Origin", "merge_states", "objection"]
