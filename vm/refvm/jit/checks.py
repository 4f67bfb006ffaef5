"""Tells which of the checks in `faults` a guard of a compiled trace is."""

from .. import faults
from .exits import FrameMap

# The guards that share their frame map with another op, by micro-op. All others have their own,
# in which the recorder has put their name.
_ADDED = {
    "still_valid": "trace.still_valid",
    "lacks_own": "trace.method_not_hidden",
    "binds_method": "trace.method_still_binds",
    "within_budget": "trace.within_budget",
}


def _name_of(uop: str, layout: FrameMap) -> str:
    """Empty if `uop` is not there as a guard."""
    return _ADDED.get(uop) or layout.guard or ("trace.entry_types" if uop == "type_is" else "")


def is_off(uop: str, layout: FrameMap) -> bool:
    """Whether to leave a guard out of the source. The optimizer has relied on it all the same."""
    return faults.is_off(_name_of(uop, layout))


def note_exit(uop: str, layout: FrameMap) -> None:
    if name := _name_of(uop, layout):
        faults.trips(name)
