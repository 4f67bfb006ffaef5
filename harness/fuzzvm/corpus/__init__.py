"""The regression corpus: a folder of scripts, each with a header that says what it shows."""

from fuzzvm.corpus.entry import Entry, entries, read_entry
from fuzzvm.corpus.known import known_bugs, known_signatures, signatures_on

__all__ = ["Entry", "entries", "known_bugs", "known_signatures", "read_entry", "signatures_on"]
