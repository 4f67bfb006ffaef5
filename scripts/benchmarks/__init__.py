"""The sections of scripts/bench, one a module.

A section defines `run(options: Options) -> bool`, which prints its table and says whether all was
well. A module whose name starts with an underscore is not a section.
"""

from dataclasses import dataclass

from fuzzvm.targets import Target


@dataclass(frozen=True)
class Options:
    target: Target
    # Empty means all that the section knows.
    engines: tuple[str, ...]
    only: tuple[str, ...]
