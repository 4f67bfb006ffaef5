"""The regression corpus: a folder of scripts, each with a header that says what it shows."""

from fuzzvm.corpus.entry import Entry, entries, read_entry

__all__ = ["Entry", "entries", "read_entry"]
