"""Turns a difference into a short reproducer and the name of its cause, or rejects it."""

from fuzzvm.triage.confirm import confirm
from fuzzvm.triage.records import (
    Cause,
    Divergence,
    Finding,
    Rejection,
    Repeat,
    Reproducer,
    Suspect,
)
from fuzzvm.triage.signature import signature

__all__ = [
    "Cause",
    "Divergence",
    "Finding",
    "Rejection",
    "Repeat",
    "Reproducer",
    "Suspect",
    "confirm",
    "signature",
]
