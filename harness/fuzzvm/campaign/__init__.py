"""Generates programs on all cores, and keeps what is found in a folder."""

from fuzzvm.campaign.coordinator import Campaign, Tally
from fuzzvm.campaign.search import Plan
from fuzzvm.campaign.store import Store, StoredFinding

__all__ = ["Campaign", "Plan", "Store", "StoredFinding", "Tally"]
