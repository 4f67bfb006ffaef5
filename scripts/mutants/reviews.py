"""Reviews mutants as if they were a patch, against the same build without them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mutants import attribution, campaigns
from mutants.campaigns import Announced, Campaign
from mutants.catalogue import SWITCH, Build


@dataclass(frozen=True)
class Review:
    """The outcome of a campaign with one mutant on."""

    campaign: Campaign
    report: Announced | None
    """The first finding that the mutant is proved to cause."""
    unproved: tuple[Announced, ...]
    """The findings that were laid at the patch's door, though the mutant does not cause them."""


def unpatched(build: Build) -> Path:
    """A copy of the binary that reads another variable, since a review gives both builds one."""
    path = build.folder / "python-unpatched"
    name = f"{SWITCH}\0".encode()
    binary = build.python.read_bytes().replace(name, name.lower())
    if not path.exists() or path.read_bytes() != binary:
        path.unlink(missing_ok=True)  # a process of the last review may still be running it
        path.write_bytes(binary)
        path.chmod(0o755)
    return path


def review_alone(
    build: Build,
    name: str,
    folder: Path,
    flags: Sequence[str],
    *,
    baseline: bool = True,
    deopts: bool = False,
) -> Review:
    """Review one mutant, and stop at the first finding that it is proved to cause.

    With a baseline, that finding has to be called introduced. A deopt finding leaves a review
    green, so it counts only if `deopts` is true.
    """
    reports, unproved = [], []

    def is_report(finding: Announced) -> bool:
        if (baseline and not finding.record["introduced"]) or (finding.is_deopt and not deopts):
            return False
        causes = attribution.causes_of(build, [name], finding.reproducer)
        if causes.alone:
            reports.append(finding)
        elif baseline or not causes.stock:
            unproved.append(finding)
        return bool(causes.alone)

    against = [f"--baseline={unpatched(build)}"] if baseline else []
    flags = [*campaigns.on_build(build, [name]), *against, *flags]
    campaign = campaigns.run(folder, flags, until=is_report)
    return Review(campaign, reports[0] if reports else None, tuple(unproved))
