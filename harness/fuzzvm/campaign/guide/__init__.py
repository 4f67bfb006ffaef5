"""Decides which programs a campaign runs, from what the earlier ones reached."""

from fuzzvm.campaign.guide.coverage import Coverage
from fuzzvm.campaign.guide.orders import Lessons, Order, Origin
from fuzzvm.campaign.guide.state import State, merge_states
from fuzzvm.campaign.guide.steering import Guide

__all__ = ["Coverage", "Guide", "Lessons", "Order", "Origin", "State", "merge_states"]
