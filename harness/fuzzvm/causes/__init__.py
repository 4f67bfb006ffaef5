"""Turns a difference into a short reproducer and the name of its cause, or rejects it."""

from fuzzvm.causes.confirm import confirm
from fuzzvm.causes.signature import signature
from fuzzvm.reduce.records import (
    Cause,
    Divergence,
    Finding,
    Rejection,
    Repeat,
    Reproducer,
    Suspect,
)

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
