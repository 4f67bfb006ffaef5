"""What has been found out about a build, which the VM keeps to. `proving` finds it out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Proof:
    # The fields of `dialects.rules.Rules`.
    rules: Mapping[str, Any] = field(default_factory=dict)
    # Each use of an opcode that makes the VM abstain, with the reason: see `interpreter.uses`.
    unproved: Mapping[str, str] = field(default_factory=dict)
    # Each family whose counters the VM does not predict, with the reason.
    unpredicted: Mapping[str, str] = field(default_factory=dict)
    # The guards that the VM has and the build does not, under the names of `faults`.
    lacking_guards: Sequence[str] = ()


# Of the running build. `refvm.prepare` fills it in before it loads the VM.
PROOF = Proof()
