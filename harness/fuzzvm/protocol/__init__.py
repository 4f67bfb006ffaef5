"""The records that harness and worker exchange. Standard library only."""

from fuzzvm.protocol.profiles import Sampling
from fuzzvm.protocol.records import (
    Ending,
    Inquiry,
    Job,
    Launch,
    Limits,
    Outcome,
    Program,
    Reply,
    Script,
)
from fuzzvm.protocol.wire import receive, send

__all__ = [
    "Ending",
    "Inquiry",
    "Job",
    "Launch",
    "Limits",
    "Outcome",
    "Program",
    "Reply",
    "Sampling",
    "Script",
    "receive",
    "send",
]
