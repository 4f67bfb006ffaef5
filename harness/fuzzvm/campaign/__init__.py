"""Generates programs on all cores, and keeps what is found in a folder."""

from fuzzvm.campaign.coordinator import Campaign
from fuzzvm.campaign.folder import Snapshot, read_campaign, read_finding
from fuzzvm.campaign.lanes import Lanes, LocalLanes
from fuzzvm.campaign.merging import merge_campaigns
from fuzzvm.campaign.numbers import Shard
from fuzzvm.campaign.records import Ending, Point, Run, Sighting, StoredFinding
from fuzzvm.campaign.search import Plan
from fuzzvm.campaign.store import Store
from fuzzvm.campaign.tally import Tally

__all__ = [
    "Campaign",
    "Ending",
    "Lanes",
    "LocalLanes",
    "Plan",
    "Point",
    "Run",
    "Shard",
    "Sighting",
    "Snapshot",
    "Store",
    "StoredFinding",
    "Tally",
    "merge_campaigns",
    "read_campaign",
    "read_finding",
]
