"""Takes a suspect or a script all the way to a reproducer and the name of its cause."""

from fuzzvm.causes.confirm import confirm
from fuzzvm.causes.records import Cause, Finding, Rejection, Repeat, Suspect

__all__ = ["Cause", "Finding", "Rejection", "Repeat", "Suspect", "confirm"]
