"""Puts a price on each slow site and each way out of a trace, and ranks the lines by it.

Costs are counted in ordinary instructions, so they do not depend on the machine or its load.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from fuzzvm.costs import reasons
from fuzzvm.costs.profile import Profile
from fuzzvm.costs.reasons import Reason
from fuzzvm.costs.tiers import Departure, Tiers
from fuzzvm.deopts.steady import LEAST_REBUILT
from fuzzvm.worker.protocol.costs import (
    CodeName,
    CodeSamples,
    Instruction,
    Operands,
    Position,
    Samples,
    SiteSamples,
)

# What a generic run costs beyond a hit. `scripts/bench prices` measures these.
PRICES = {
    "CALL": 5,
    "LOAD_ATTR": 7,
    "LOAD_GLOBAL": 6,
    "LOAD_SUPER_ATTR": 30,
    "STORE_ATTR": 7,
    "UNPACK_SEQUENCE": 7,
}
OTHER_PRICE = 2
MISS_PRICE = 2
"""For the guards that were tried first, and for specializing again."""
HOOK_PRICE = 14
"""For a call from C back into Python, as of `__setattr__`, before that has done anything."""
_TIER_ONE_PRICE, _SIDE_TRACE_PRICE, COMPILING_PRICE = 4, 2, 20_000

LEAST_SHARE = 0.001  # of all instructions, below which a cost is not worth a word
_BUSIEST = 3


class Topic(StrEnum):
    SITE = "site"
    TRACE = "trace"
    """A place at which traces are left."""
    EXECUTOR = "executor"
    """A loop that keeps losing its executor."""
    BUSY = "busy"
    """A loop or function that runs many instructions, whether or not anything is wrong with it."""


@dataclass(frozen=True)
class Cost:
    topic: Topic
    name: CodeName
    code: CodeSamples
    instruction: Instruction
    reason: Reason
    lost: float
    """How many ordinary instructions could have run in the time that is lost here."""
    operands: tuple[tuple[Operands, float], ...] = ()
    """Each kind, with its share of the runs."""
    others: tuple["Cost", ...] = ()
    """The further costs of its line, and of lines that are slow for the same reason."""

    @property
    def place(self) -> tuple[str, int]:
        return self.name.file, self.instruction.line

    @property
    def total(self) -> float:
        return total_of([self, *self.others])


def total_of(costs: Sequence[Cost]) -> float:
    """A round runs on one tier, so this is the larger of what is lost with the JIT and without."""
    at_sites = sum(each.lost for each in costs if each.topic is Topic.SITE)
    return max(at_sites, sum(each.lost for each in costs) - at_sites)


def price_of(instruction: str, misses: float, generic: float) -> float:
    price = PRICES.get(instruction, OTHER_PRICE)
    return generic * price + misses * (price + MISS_PRICE)


def price_of_site(instruction: Instruction, site: SiteSamples) -> float:
    price = price_of(instruction.name, site.misses, site.generic)
    if hook := reasons.hook_of(instruction, site):
        price += min(hook.calls, site.misses + site.generic) * (HOOK_PRICE + hook.instructions)
    return price


def price_of_leaving(departure: Departure) -> float:
    return departure.to_tier_one * _TIER_ONE_PRICE + departure.to_side_trace * _SIDE_TRACE_PRICE


def costs_of(profile: Profile) -> list[Cost]:
    """Return every cost, in no order."""
    samples, tiers = profile.samples, profile.tiers
    if isinstance(samples, str):
        return []
    return [*_of_sites(samples), *(() if isinstance(tiers, str) else _of_the_jit(tiers))]


def costliest(profile: Profile) -> list[Cost]:
    """Return one cost for each cause, worst first, and then the busiest loops and functions.

    What the program cannot avoid comes after all that it can.
    """
    if isinstance(samples := profile.samples, str):
        return []
    lines = _grouped(costs_of(profile), lambda each: (each.place, each.reason.is_inherent))
    causes = _grouped(lines, lambda each: each.reason.cause or id(each))
    worst = [each for each in causes if each.total >= LEAST_SHARE * samples.instructions]
    worst.sort(key=lambda each: (each.reason.is_inherent, -each.total))
    return [*worst, *_busiest(samples, profile.tiers)]


def _grouped(costs: Iterable[Cost], key: Callable[[Cost], Hashable]) -> list[Cost]:
    """Put each group under its worst member, unless another is the root of its cause."""
    groups = defaultdict[Hashable, list[Cost]](list)
    for each in sorted(costs, key=lambda each: (not _modified_class(each), -each.total)):
        groups[key(each)] += replace(each, others=()), *each.others
    return [replace(first, others=tuple(rest)) for first, *rest in groups.values()]


def _of_sites(samples: Samples) -> list[Cost]:
    costs = []
    for name, code in samples.codes.items():
        for at, site in code.sites.items():
            instruction = code.instructions[at]
            if lost := price_of_site(instruction, site):
                reason, kinds = reasons.of_site(instruction, site), reasons.shares(site.operands)
                costs.append(Cost(Topic.SITE, name, code, instruction, reason, lost, (*kinds,)))
    # A store to a class is to blame for all the sites that depend on that class alone.
    modified = {*map(_modified_class, costs)} - {None}
    return [
        replace(each, reason=replace(each.reason, cause=owner))
        if (owner := _only_class(each)) in modified
        else each
        for each in costs
    ]


def _only_class(cost: Cost) -> str | None:
    """Return the class of a site's one operand, or the operand itself if that is a class."""
    match cost.operands:
        case [((kind,), _)]:
            return kind.removeprefix("class ")
    return None


def _modified_class(cost: Cost) -> str | None:
    is_store = cost.instruction.name == "STORE_ATTR" and cost.operands
    return _only_class(cost) if is_store and cost.operands[0][0][0].startswith("class ") else None


def _of_the_jit(tiers: Tiers) -> Iterator[Cost]:
    codes = tiers.samples.codes
    for departure in tiers.departures:
        name, at = departure.position
        instruction = codes[name].instructions[at]
        # Side traces are how the JIT is meant to branch, unless one takes most of the rounds.
        if 2 * departure.to_side_trace < instruction.runs:
            departure = replace(departure, to_side_trace=0)
        if lost := price_of_leaving(departure):
            reason = reasons.of_departure(instruction, departure)
            yield Cost(Topic.TRACE, name, codes[name], instruction, reason, lost)
    for start, count in tiers.invalidations.items():
        if count >= LEAST_REBUILT and (head := head_of(tiers.samples, start)):
            reason = Reason(f"keeps losing its executor: {reasons.about(count)} were invalidated")
            code = codes[start[0]]
            yield Cost(Topic.EXECUTOR, start[0], code, head, reason, count * COMPILING_PRICE)


def head_of(samples: Samples, start: Position) -> Instruction | None:
    """Return the instruction at which a trace starts. A jump back stands for its loop's head."""
    instructions = samples.codes[start[0]].instructions
    later = (each for at, each in instructions.items() if at >= start[1])
    first = next((each for each in later if each.name != "EXTENDED_ARG"), None)
    return (
        instructions[first.target]
        if first and first.target and first.name == "JUMP_BACKWARD"
        else first
    )


def _busiest(samples: Samples, tiers: Tiers | str) -> list[Cost]:
    """Return the loops and functions that run most instructions, not counting inner loops."""
    bodies = [(name, *each) for name, code in samples.codes.items() for each in _bodies(code)]

    def work(body: tuple[CodeName, int | None, list[int]]) -> float:
        return sum(samples.codes[body[0]].instructions[at].runs for at in body[2])

    found = []
    for body in sorted(bodies, key=work, reverse=True)[:_BUSIEST]:
        name, head, offsets = body
        code, share = samples.codes[name], work(body) / (samples.instructions or 1)
        if share < 10 * LEAST_SHARE:
            break
        sites = [at for at in offsets if at in code.sites]
        text = f"the {'function' if head is None else 'loop'} runs {share:.0%} of all instructions"
        text += reasons.of_busy_sites([code.sites[at] for at in sites])
        if not isinstance(tiers, str) and not tiers.is_traced(name):
            text += "; no trace goes through it"
        elif not isinstance(tiers, str) and tiers.control and sites:
            text += f"; {tiers.share_of([(name, at) for at in sites]):.0%} of it runs in executors"
        first = next(code.instructions[at] for at in offsets if code.instructions[at].runs)
        line = first.line if head is not None else name.first_line
        found.append(
            Cost(Topic.BUSY, name, code, replace(first, line=line, columns=None), Reason(text), 0)
        )
    return found


def _bodies(code: CodeSamples) -> Iterable[tuple[int | None, list[int]]]:
    """Return the offsets of each loop's own instructions by its head, and the rest under None."""
    ends = {e.target: at for at, e in code.instructions.items() if e.name == "JUMP_BACKWARD"}
    bodies = defaultdict[int | None, list[int]](list)
    for at in code.instructions:
        heads = (head for head, end in ends.items() if head is not None and head <= at <= end)
        bodies[max(heads, default=None)].append(at)
    return bodies.items()
