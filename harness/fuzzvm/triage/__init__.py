"""Turns a difference seen in a batch into a finding, or rejects it."""

from fuzzvm.triage.confirm import confirm
from fuzzvm.triage.records import Finding, Rejection, Suspect
from fuzzvm.triage.signature import signature

__all__ = ["Finding", "Rejection", "Suspect", "confirm", "signature"]
