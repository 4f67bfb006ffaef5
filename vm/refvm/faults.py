"""Seeded faults: any one of the VM's checks can be switched off by its name.

A check is a guard, an invalidation, or a precondition of the optimizer. Each asks `trips` once it
has something to object to, so a check that passes costs nothing more.

The guards of specializations take their names from their definitions. Any other name is written
out where it is used, with its kind in front, and is collected from there.
"""

import functools
import os

_KINDS = ("trace.", "invalidation.", "precondition.")

# Of the latest machine: the check that is switched off, and those that have objected.
_fault = ""
_tripped: set[str] = set()


def trips(name: str) -> bool:
    """Note that the check `name` objects. False if it is switched off, and must be ignored."""
    _tripped.add(name)
    return name != _fault


def waived(name: str) -> bool:
    """For the end of a condition: `is_safe or waived(name)`."""
    return not trips(name)


def is_off(name: str) -> bool:
    return name == _fault != ""


def begin(fault: str) -> set[str]:
    """Switch off `fault` alone, and return the set in which checks are noted from now on."""
    global _fault, _tripped
    _fault, _tripped = fault, set()
    return _tripped


@functools.cache
def written_out() -> list[str]:
    """The names that stand in the JIT's source."""
    quoted: set[str] = set()
    for folder, _, files in os.walk(os.path.join(os.path.dirname(__file__), "jit")):
        for name in [name for name in files if name.endswith(".py")]:
            with open(os.path.join(folder, name), encoding="utf-8") as file:
                quoted.update([each for each in file.read().split('"') if each.startswith(_KINDS)])
    return sorted([each for each in quoted if each.partition(".")[2].isidentifier()])
