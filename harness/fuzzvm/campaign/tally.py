"""The running totals of one run."""

from collections import Counter
from dataclasses import dataclass, field

from fuzzvm.campaign.guide import Coverage
from fuzzvm.campaign.numbers import Numbers
from fuzzvm.campaign.records import StoredFinding
from fuzzvm.campaign.search import Batch
from fuzzvm.compare.deopts import Totals


@dataclass
class Tally:
    programs: int = 0
    searched: Numbers = field(default_factory=Numbers)
    engines: Counter[str] = field(default_factory=Counter)
    cpu_seconds: float = 0.0
    confirming_cpu_seconds: float = 0.0
    signatures: set[str] = field(default_factory=set)
    """Of the findings that this run has hit."""
    new: list[StoredFinding] = field(default_factory=list)
    """For this target, neither in the corpus nor in the folder before."""
    unconfirmed: Counter[str] = field(default_factory=Counter)
    """Suspects that did not become findings, by blame."""
    waiting: int = 0
    """Suspects for which no time was left."""
    deopts: Totals = field(default_factory=Totals)
    coverage: Coverage = field(default_factory=Coverage)
    interrupted: bool = False
    failures: list[str] = field(default_factory=list)
    """Why tasks were given up, or the run was."""

    def count(self, batch: Batch) -> None:
        self.programs += len(batch.indices)
        self.searched += batch.indices
        self.engines.update(batch.engines)
        self.deopts += batch.deopt_totals
        self.coverage += batch.coverage
