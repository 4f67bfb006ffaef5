"""Finds what a script draws on by chance, and pins that, so that one course can be run again."""

from collections.abc import Collection
from dataclasses import replace

from fuzzvm.compare.sides import Side
from fuzzvm.worker.protocol import Limits, Script

HASH_SEED = "PYTHONHASHSEED"
DEBUG_ALLOCATOR = "PYTHONMALLOC", "debug"
"""It overwrites memory when that is freed, so that a later use crashes in any heap."""

_PINS = {
    "random numbers": "import random; random.seed({n})",
    "new generators": (
        "import random; random.Random.seed = lambda self, a=None, *rest, "
        "seed=random.Random.seed, draw=random.Random({n}).random: "
        "seed(self, draw() if a is None else a, *rest); "
        "random.seed = random._inst.seed; random.seed()"
    ),
    "the system's random bytes": (
        "import os, random; os.urandom = random._urandom = random.Random({n}).randbytes"
    ),
    "threads": "import sys; sys.setswitchinterval(1e-6)",
}
"""For each source of chance, one line that fixes it or, failing that, makes the most of it."""


def sources_of_chance(side: Side, script: Script, limits: Limits) -> tuple[str, ...]:
    """Return them by the names that the experiment `chance` gives them."""
    notes = side.under(("chance",)).run(replace(script, fresh=False), limits).notes
    return tuple(note[1] for note in notes if note[0] == "chance")


def can_be_seeded(sources: Collection[str]) -> bool:
    """Return whether two runs of the script may take different courses until it is pinned."""
    return any("{n}" in _PINS.get(each, "") for each in sources)


def pinned(side: Side, script: Script, sources: Collection[str], number: int) -> Script:
    """Return the script with `number` for its hash seed, and for each other seed that it needs."""
    lines = (f"{line.format(n=number)}\n" for each, line in _PINS.items() if each in sources)
    return with_setting(side, replace(script, prelude="".join(lines)), HASH_SEED, str(number))


def with_setting(side: Side, script: Script, name: str, value: str) -> Script:
    """Return the script with this variable, unless it or the user has set that already."""
    is_set = name in dict(side.runner.target.env + script.env)
    return script if is_set else replace(script, env=(*script.env, (name, value)))


def pins_of(script: Script) -> tuple[str, ...]:
    """Return each variable and line that has been pinned, as a user would write it."""
    return *(f"{name}={value}" for name, value in script.env), *script.prelude.splitlines()


def without_pin(script: Script, pin: str) -> Script:
    env = tuple(each for each in script.env if "=".join(each) != pin)
    return replace(script, env=env, prelude=script.prelude.replace(f"{pin}\n", ""))
