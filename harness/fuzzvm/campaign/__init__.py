"""Runs generated programs on all cores or a cluster, and keeps what is found in a folder."""

from fuzzvm.campaign.folder import Snapshot, read_campaign, read_finding
from fuzzvm.campaign.numbers import Shard
from fuzzvm.campaign.plan import Plan
from fuzzvm.campaign.records import Ending, Run, StoredFinding
from fuzzvm.campaign.store import Store

__all__ = [
    "Ending",
    "Plan",
    "Run",
    "Shard",
    "Snapshot",
    "Store",
    "StoredFinding",
    "read_campaign",
    "read_finding",
]
