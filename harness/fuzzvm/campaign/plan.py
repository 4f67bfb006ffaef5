"""What a run of a campaign does, as every one of its processes needs to know it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fuzzvm.campaign.focus import Focus
from fuzzvm.causes import Suspect
from fuzzvm.causes.known import Corpus
from fuzzvm.compare.cases import Player
from fuzzvm.generate.case import Case, Timing
from fuzzvm.generate.programs import Programs
from fuzzvm.generate.reflection.facts import Facts
from fuzzvm.generate.sections import Aim
from fuzzvm.patch import Patch
from fuzzvm.targets import Abilities, Runner
from fuzzvm.targets.engines import BASELINE, COLD, EAGER_JIT, JIT, is_virtual, of_baseline
from fuzzvm.targets.proofs import SHORT_WARMUP, STOCK_WARMUP
from fuzzvm.worker.protocol import Limits

_SHARE_OF_A_CASE = 1 / 32
"""The part of the time limit that a case gets. Nearly all need a thousandth of it."""


@dataclass(frozen=True)
class Plan:
    abilities: Abilities
    engines: tuple[str, ...]
    seed: int
    limits: Limits
    minimize: bool = True
    guided: bool = True
    """False if a program's number alone is to say which program it is."""
    facts: Facts | None = None
    """None for a run that generates nothing, such as a suite's."""
    timing: Timing = field(default_factory=Timing)
    """The thresholds of the JIT that searches."""
    stock_timing: Timing = field(default_factory=Timing)
    seeds: tuple[Case, ...] = ()
    seeds_reached: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By the name of each seed, the specializations that it reaches."""
    suspects: tuple[Suspect, ...] = ()
    """Those that the VM's proofs have come upon."""
    focus: Focus = field(default_factory=Focus)
    patch: Patch = field(default_factory=Patch)
    aim: Aim = field(default_factory=Aim)
    corpus: Corpus = field(default_factory=Corpus)

    def __getstate__(self) -> dict[str, Any]:
        """Each process numbers the programs for itself, which is quicker than sending them."""
        return {name: value for name, value in vars(self).items() if name != "programs"}

    @cached_property
    def programs(self) -> Programs:
        assert self.facts is not None
        return Programs(self.facts, self.aim, self.seeds)

    @property
    def variants(self) -> dict[str, str]:
        """The engines that search in the place of others: the JIT's thresholds are lowered."""
        lowered = {JIT: EAGER_JIT, of_baseline(JIT): of_baseline(EAGER_JIT)}
        return {name: each for name, each in lowered.items() if each in self.abilities.engines}

    @property
    def native_engines(self) -> tuple[str, ...]:
        """Those that play every case. In a review the baseline's `cold` goes first."""
        against = [BASELINE] * (self.abilities.compares_builds and COLD in self.engines)
        return *against, *(name for name in self.engines if not is_virtual(name))

    @property
    def warmup(self) -> int:
        return STOCK_WARMUP if JIT in self.engines and JIT not in self.variants else SHORT_WARMUP

    def player(self, runner: Runner) -> Player:
        seconds = self.limits.seconds * (_SHARE_OF_A_CASE if self.warmup == SHORT_WARMUP else 1)
        return Player(runner, self.native_engines, self.variants, self.timing, self.warmup, seconds)
