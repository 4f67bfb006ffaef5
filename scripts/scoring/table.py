"""What every row of the score is given, what it returns, and how that is printed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from mutants.campaigns import Campaign
from mutants.catalogue import Build


@dataclass(frozen=True)
class Settings:
    build: Callable[[], Build]
    """Return the build with the mutants. A row that does not call it does not wait for it."""
    folder: Path
    """Where the row keeps its campaigns."""
    seconds: float
    """The `--time` of each campaign."""
    jobs: int
    long: bool
    patterns: Sequence[str]
    """Globs of the mutants that the user wants in place of the row's own."""
    held_back: bool
    extra_flags: Sequence[str]
    say: Callable[[str], None]

    @property
    def flags(self) -> list[str]:
        """The flags of `fuzzvm fuzz`. The user's come last, and so win."""
        ours = f"--time={self.seconds:g}", f"--jobs={self.jobs}", "--seed=1", "--no-corpus"
        return [*ours, *self.extra_flags]


@dataclass(frozen=True)
class Row:
    title: str
    figures: Mapping[str, str]
    details: Mapping[str, str]
    """What became of each mutant or bug."""

    def lines(self) -> Iterator[str]:
        yield self.title
        yield from (f"  {label:<52} {value}" for label, value in self.figures.items())
        yield from (f"    {name:<50} {value}" for name, value in self.details.items())


def share(part: float, whole: float) -> str:
    return f"{part:.0f} of {whole:.0f} ({part / whole:.0%})" if whole else "-"


def median_seconds(times: Sequence[float]) -> str:
    return f"{median(times):.0f} s" if times else "-"


def pace(campaign: Campaign) -> dict[str, str]:
    """The figures that every campaign has. A dash stands for what its JSON does not give."""
    totals, cpu_seconds = campaign.totals, campaign.totals["cpu_seconds"]
    cases, sweep = totals.get("cases"), totals.get("sweep")
    return {
        "Wall time, and CPU time": f"{campaign.seconds:.0f} s, {cpu_seconds:.0f} s",
        "CPU-seconds spent on confirming": share(totals["confirming_cpu_seconds"], cpu_seconds),
        "Programs per CPU-second": f"{totals['programs'] / cpu_seconds:,.0f}",
        "Cases per CPU-second": "-" if cases is None else f"{cases / cpu_seconds:,.0f}",
        "Sweep done": share(sweep["done"], sweep["total"]) if sweep else "-",
        "Suspects left waiting": str(totals.get("waiting", "-")),
    }
