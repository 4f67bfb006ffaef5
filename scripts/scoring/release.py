"""The row for a campaign on a stock release: which corpus bugs it finds again, and its pace."""

import json
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from mutants import campaigns
from mutants.campaigns import Announced

from fuzzvm.inputs.corpus import entries
from fuzzvm.inputs.script import Input
from scoring.table import Row, Settings, median_seconds, pace, share

RELEASE = "3.15.1"
_CHECKOUT = Path(__file__).resolve().parents[2]
_MINIMIZING_SECONDS = 60


def measure(settings: Settings) -> Row:
    campaign = campaigns.run(settings.folder, [f"--target={RELEASE}", *settings.flags])
    findings = [each for each in campaign.findings if not each.is_deopt]
    settings.say(f"looking up {len(findings)} findings in the corpus")
    corpus = [each for each in entries(_CHECKOUT / "corpus") if each.header.affects(RELEASE)]
    with ThreadPoolExecutor(settings.jobs) as pool:
        named = list(zip(findings, pool.map(partial(_entry_of, corpus), findings), strict=True))
    first = {entry: finding.seconds for finding, entry in reversed(named) if entry}
    listed = {entry.path.name for entry in corpus}
    others = [finding for finding, entry in named if not entry]
    figures = {
        "Corpus bugs of this release that are found again": share(
            len(listed & first.keys()), len(listed)
        ),
        "Median time until then": median_seconds([*first.values()]),
        "Findings": str(len(findings)),
        "  that match no corpus entry": str(len(others)),
        "Deopt findings": str(len(campaign.findings) - len(findings)),
    }
    details = {name: f"after {seconds:.0f} s" for name, seconds in sorted(first.items())}
    details |= {each.record["id"]: f"no entry: {each.record['signature']}" for each in others}
    title = f"A campaign of {settings.seconds:g} s on {RELEASE}, without the corpus"
    return Row(title, figures | pace(campaign), details)


def _entry_of(corpus: Sequence[Input], finding: Announced) -> str | None:
    """Return the name of the entry that has the finding's signature, or that `minimize` names."""
    for entry in corpus:
        if finding.record["signature"] in entry.header.signatures:
            return entry.path.name
    flags = f"--target={RELEASE}", f"--time={_MINIMIZING_SECONDS}", str(finding.reproducer)
    command = campaigns.command("minimize", *flags)
    done = subprocess.run(command, cwd=_CHECKOUT, capture_output=True, text=True)
    (finding.reproducer.parent / "minimize.txt").write_text(done.stdout + done.stderr)
    return json.loads(done.stdout)["known"] if done.stdout else None
