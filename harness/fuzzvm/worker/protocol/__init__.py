"""The records that harness and worker exchange. Standard library only."""

from fuzzvm.worker.protocol.profiles import Sampling
from fuzzvm.worker.protocol.records import (
    MARKS_ADDRESS,
    NOTE,
    Calls,
    Ending,
    Experiment,
    Inquiry,
    Job,
    Launch,
    Limits,
    Outcome,
    Played,
    Plays,
    Program,
    Reply,
    Script,
)
from fuzzvm.worker.protocol.wire import receive, send

__all__ = [
    "MARKS_ADDRESS",
    "NOTE",
    "Calls",
    "Ending",
    "Experiment",
    "Inquiry",
    "Job",
    "Launch",
    "Limits",
    "Outcome",
    "Played",
    "Plays",
    "Program",
    "Reply",
    "Sampling",
    "Script",
    "receive",
    "send",
]
