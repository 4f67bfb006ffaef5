"""CPython's own statistics, on a build with `--enable-pystats`. They are totals for a whole run."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from fuzzvm.costs.timing import Stopwatch
from fuzzvm.targets import Target
from fuzzvm.targets.engines import JIT, WARM

_COMMON_KINDS = 9  # the first kinds of failure are those of every family
# How the other kinds' names start, where that is not with the family's.
_PREFIXES = {
    "BINARY_SUBSCR": "SUBSCR",
    "FOR_ITER": "ITER",
    "GET_ITER": "ITER",
    "LOAD_ATTR": "ATTR",
    "LOAD_SUPER_ATTR": "SUPER",
    "SEND": "ITER",
    "STORE_ATTR": "ATTR",
    "STORE_SUBSCR": "SUBSCR",
}


@dataclass(frozen=True)
class Family:
    deferred: int
    misses: int
    failures: Mapping[str, int]
    """How often specializing has failed, by CPython's name for the reason, the most first."""


@dataclass(frozen=True)
class Pystats:
    families: Mapping[str, Family]
    optimizer: Mapping[str, int]
    """What the JIT has counted, such as why it ended traces, under CPython's names."""


def pystats_of(stopwatch: Stopwatch) -> Pystats | None:
    target = stopwatch.runner.target
    if "--enable-pystats" not in (target.configure or "") or WARM not in stopwatch.timings:
        return None

    def counts(engine: str) -> dict[str, int]:
        has_engine = engine in stopwatch.runner.abilities.engines
        notes = stopwatch.run(engine, ("pystats",)).notes if has_engine else ()
        return next((facts[0] for topic, *facts in notes if topic == "pystats"), {})

    optimizer = {
        name.removeprefix("Optimization "): count
        for name, count in counts(JIT).items()
        if count and not name.startswith("opcode[")
    }
    return Pystats(families_in(counts(WARM), _kinds_of_failure(target)), optimizer)


def families_in(counts: Mapping[str, int], kinds: Mapping[str, int]) -> dict[str, Family]:
    """Read the specializer's counts. `kinds` are the `SPEC_FAIL_` names, where they are known."""
    failures: dict[str, Counter[str]] = {}
    for name, count in counts.items():
        if match := re.fullmatch(r"opcode\[(\w+)\]\.specializable", name):
            failures.setdefault(match[1], Counter())
        elif match := re.fullmatch(r"opcode\[(\w+)\]\.\w+\.failure_kinds\[(\d+)\]", name):
            family, kind = match[1], int(match[2])
            prefix = f"SPEC_FAIL_{_PREFIXES.get(family, family) * (kind >= _COMMON_KINDS)}"
            names = (each for each in kinds if kinds[each] == kind and each.startswith(prefix))
            failures.setdefault(family, Counter())[next(names, f"kind {kind}")] = count

    def count_of(family: str, what: str) -> int:
        return counts.get(f"opcode[{family}].specialization.{what}", 0)

    return {
        family: Family(
            count_of(family, "deferred"), count_of(family, "miss"), dict(each.most_common())
        )
        for family, each in failures.items()
    }


def _kinds_of_failure(target: Target) -> dict[str, int]:
    """Only the build's source has their names."""
    with suppress(OSError):
        source = (target.source / "Python/specialize.c").read_text("utf-8") if target.source else ""
        return {name: int(n) for name, n in re.findall(r"#define (SPEC_FAIL_\w+) +(\d+)", source)}
    return {}
