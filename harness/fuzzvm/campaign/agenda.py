"""Says which programs come next: their numbers, and their blocks of the sweep."""

import hashlib
from collections.abc import Iterator
from importlib.metadata import version

from fuzzvm.campaign.numbers import Shard, first_gap
from fuzzvm.campaign.plan import Plan
from fuzzvm.campaign.records import Swept
from fuzzvm.campaign.search import Item
from fuzzvm.generate.sections import Stage

_BLOCKS_IN_A_ROW = 16  # go to one shard, so that what a run has done is a few ranges


def sweep_of(plan: Plan) -> Swept:
    """Return the plan's sweep, with nothing done. What is done of one says nothing of another."""
    if plan.facts is None:
        return Swept()
    target, sweep = plan.abilities.target, plan.programs.sweep
    usages, values, tests = sweep.aim
    aim = [(each.operation, each.kinds) for each in usages], values, [each.seed for each in tests]
    facts = (
        version("fuzzvm"),
        target.release,
        target.env,
        plan.abilities.builds,
        plan.engines,
        aim,
    )
    name = hashlib.sha256(ascii((facts, len(sweep.blocks))).encode()).hexdigest()[:16]
    return Swept(name, len(sweep.blocks), sweep.size_of(Stage.SINGLES), sweep.size_of(Stage.PAIRS))


def is_share_of(shard: Shard, position: int) -> bool:
    return position // _BLOCKS_IN_A_ROW % shard.count == shard.number - 1


def agenda(
    plan: Plan, shard: Shard, searched: tuple[range, ...], done: tuple[range, ...]
) -> Iterator[Item]:
    """Yield the programs of a shard, leaving out the numbers and the blocks of earlier runs."""
    total, earlier = len(plan.programs.sweep.blocks), {at for each in done for at in each}
    positions = (at for at in range(total) if is_share_of(shard, at) and at not in earlier)
    index = shard.start
    while True:
        index = first_gap(searched, index, 1).start
        yield Item(index, next(positions, total) if plan.guided else index)
        index += 1
