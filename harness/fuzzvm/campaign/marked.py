"""Plays cases on a patch's marked build, to learn which of its changed lines they run."""

from collections.abc import Sequence
from dataclasses import replace

from fuzzvm.campaign.plan import Plan
from fuzzvm.compare import Blame
from fuzzvm.errors import HarnessError
from fuzzvm.patch import Patch
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import EAGER_JIT, JIT, WARM
from fuzzvm.worker.protocol import Limits, Played, Plays

_PREFIX = "marked-"
_SLOWDOWN = 8  # at most, for want of optimization


def with_patch(plan: Plan, patch: Patch) -> Plan:
    """Return the plan with the patch, and with engines for its marked build if that works."""
    if patch.build is None:
        return replace(plan, patch=patch)
    engines = plan.abilities.engines
    marked = {
        _PREFIX + name: replace(engines[name], name=_PREFIX + name, build=patch.build.target)
        for name in (WARM, JIT, EAGER_JIT)
        if name in engines
    }
    made = replace(
        plan, patch=patch, abilities=replace(plan.abilities, engines={**engines, **marked})
    )
    try:
        with Runner(made.abilities) as runner:
            [tried] = _play(runner, made, WARM, [("pass",)], plan.limits.seconds)
        problem = tried.ending and tried.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    except (HarnessError, KeyError) as error:
        problem = str(error)
    if problem is None:
        return made
    return replace(plan, patch=patch.unknown(f"the marked build does not run: {problem}"))


def marks_of(
    runner: Runner, plan: Plan, scripts: Sequence[tuple[str, ...]], tiers: Sequence[str] = ()
) -> list[set[int]]:
    """Return the marks that each case sets, on these tiers or else on all of the plan's."""
    found = [set[int]() for _ in scripts]
    seconds = _SLOWDOWN * plan.player(runner).seconds
    # `warm` runs each instruction generically before it specializes, so it stands for `cold` too.
    for tier in tiers or (WARM, *[JIT] * (JIT in plan.engines)):
        played = _play(runner, plan, plan.variants.get(tier, tier), scripts, seconds)
        for marks, each in zip(found, played, strict=True):
            marks.update(each.marks)
    return found


def lines_of(runner: Runner, plan: Plan, reproducer: str, blame: str) -> tuple[str, ...] | None:
    """Return the changed lines that a reproducer runs, or None if that cannot be known."""
    if plan.patch.build is None:
        return None
    engine = JIT if blame == Blame.JIT else WARM
    [played] = _play(runner, plan, engine, [(reproducer,)], plan.limits.seconds)
    return (*map(str, sorted(plan.patch.lines_behind(played.marks))),)


def _play(
    runner: Runner, plan: Plan, engine: str, scripts: Sequence[tuple[str, ...]], seconds: float
) -> list[Played]:
    assert plan.patch.build is not None
    plays = Plays((*scripts,), plan.warmup, marks=plan.patch.build.size)
    return runner.play(_PREFIX + engine, plays, Limits(seconds=seconds)) if scripts else []
