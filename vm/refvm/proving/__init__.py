"""Finds out what the VM can do on the running build, by trying it against native execution.

`rules` measures how the build specializes, `opcodes` tries the plain tier and `families` the quick
one. What does not hold is left out, and the rest of the VM runs as on a release.
"""

import os
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from .. import TIERS, prepare, refusal
from ..proof import Proof
from .isolation import CRASHES, HANGS, isolated
from .rules import measure_rules


def prove() -> dict[str, Any]:
    """Return the fields of a `Proof` under "proof", and beside it what only users need to know."""
    for name in ("REFVM_FAULT", "REFVM_JIT"):  # What these do to the VM is not the build's doing.
        os.environ.pop(name, None)
    rules = measure_rules()
    prepare({"rules": rules})
    from ..dialects.current import CHANGES
    from ..host.memory import MISSING
    from .opcodes import COMPILED, prove_opcodes

    proof = Proof(rules, prove_opcodes())
    report: dict[str, Any] = {
        "proof": asdict(proof),
        "changes": [each.description for each in CHANGES],
        "missing": MISSING,
        "opcodes": COMPILED,
    }
    # In a fork, since a field that has moved may crash the loading of an upper tier.
    [upper] = isolated([partial(_prove_upper_tiers, proof)])
    report |= dict(upper.items)
    refusals = [
        report.pop(tier, f"the VM fails on this build ({upper.failure})") for tier in TIERS[1:]
    ]
    return {**report, "tiers": dict(zip(TIERS, ["", *refusals], strict=True))}


def _prove_upper_tiers(proof: Proof) -> Iterator[tuple[str, Any]]:
    """Yield further entries of the report, and for each tier why it cannot run, or nothing."""
    if not (flaw := refusal("quick") or _flaw_of("quick", proof)):
        from .families import COUNTED, prove_families

        proof, found = prove_families(proof)
        yield from {"proof": asdict(proof), "families": COUNTED}.items()
        yield from {"unsound": found.unsound, "fatal": found.fatal}.items()
    yield "quick", flaw
    yield "jit", flaw or refusal("jit") or _flaw_of("jit", proof)


def _flaw_of(tier: str, proof: Proof) -> str:
    """Hold an upper tier against the plain one, on the snippets that have hot loops."""
    from .. import Machine, memory_cache
    from .transcripts import compiled, parts_of, printed, snippets

    def agrees(text: str) -> Iterator[bool]:
        with Machine(proof=proof) as plain:
            expected = [*printed(compiled(parts_of(text)), plain.execute)]
        with Machine(tier, proof=proof, cache=memory_cache() if tier == "jit" else None) as upper:
            actual = [*printed(compiled(parts_of(text)), upper.execute)]
        yield actual == expected or bool(plain.abstention)

    hot = {title: text for stem, title, text in snippets() if stem == "loops"}
    results = isolated([partial(agrees, text) for text in hot.values()])
    for title, result in zip(hot, results, strict=True):
        if not all(result.items) or result.failure in (CRASHES, HANGS):
            return f"on this build it differs from vm-plain on the snippet {title!r}"
    return ""
