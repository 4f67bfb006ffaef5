"""Decides which programs a campaign runs, from what the earlier ones reached."""

from fuzzvm.campaign.guide.coverage import Coverage
from fuzzvm.campaign.guide.orders import Feedback, Order, Origin
from fuzzvm.campaign.guide.state import State, merge_states
from fuzzvm.campaign.guide.steering import Guide

__all__ = ["Coverage", "Feedback", "Guide", "Order", "Origin", "State", "merge_states"]
