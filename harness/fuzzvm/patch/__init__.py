"""What a patch changes in CPython's source, and how a review learns which of those lines run."""

from fuzzvm.patch.lines import ChangedLines
from fuzzvm.patch.reading import Patch, read_patch

__all__ = ["ChangedLines", "Patch", "read_patch"]
