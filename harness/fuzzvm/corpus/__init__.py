"""The regression corpus: a folder of scripts, each with a header that says what it shows."""

from fuzzvm.corpus.entry import Entry, entries, known_signatures, read_entry

__all__ = ["Entry", "entries", "known_signatures", "read_entry"]
