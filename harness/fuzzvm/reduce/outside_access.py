"""What a script would change outside a temporary folder of its own, were it not confined."""

import re
from dataclasses import replace

from fuzzvm.compare import Comparison
from fuzzvm.worker.protocol import Script

OWN_FOLDER = (
    "import os, tempfile\n"
    "folder = tempfile.TemporaryDirectory()\n"
    "os.chdir(folder.name)\n"
    "tempfile.tempdir = folder.name\n"
)
"""Gives a script a temporary folder of its own, as its current folder and for `tempfile`."""

# No audit event tells of a child process or of native code, but they say so themselves.
_REFUSAL = re.compile(r"^.*(?:Permission denied|Operation not permitted).*$", re.MULTILINE)


def outside_access(comparison: Comparison, script: Script, *, may_use_scratch: bool) -> str | None:
    """Return the first path or other resource that the script tries to change on either side."""
    for side in dict.fromkeys([comparison.reference, comparison.tested]):
        watched = side.under(("outside_access", str(side.runner.scratch), may_use_scratch))
        outcome = comparison.run(watched, replace(script, fresh=False))
        if wanted := [str(note[1]) for note in outcome.notes if note[0] == "outside_access"]:
            return wanted[0]
        said = (outcome.stderr + b"\n" + outcome.stdout).decode(errors="replace")
        if refusal := _REFUSAL.search(said):
            return f"what it was refused here: {refusal[0].strip()[:200]}"
    return None
