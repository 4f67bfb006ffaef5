"""What the reference VM is proved to do on a build. `refvm.proving` finds that out, inside it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import msgspec

from fuzzvm.errors import HarnessError, InputError
from fuzzvm.targets import engines, processes
from fuzzvm.targets.engines import Engine
from fuzzvm.targets.interpreter import Target
from fuzzvm.targets.memory import BuildMemory

# The proofs run with the JIT off and the VM as it should be, whatever these variables say.
_IRRELEVANT_PREFIXES = "PYTHON_JIT", "PYTHON_UOPS", "REFVM_FAULT", "REFVM_JIT"


@dataclass(frozen=True)
class Limitations:
    """What the VM has to be told when it starts: the fields of `refvm.proof.Proof`."""

    rules: Mapping[str, Any] = field(default_factory=dict)
    """How the build specializes, where builds differ."""
    unproved: Mapping[str, str] = field(default_factory=dict)
    """Each opcode, or use of one such as `BINARY_OP +=`, at which the VM abstains, and why."""
    unpredicted: Mapping[str, str] = field(default_factory=dict)
    """Each family of specializations whose sites it does not predict, and why."""
    lacking_guards: tuple[str, ...] = ()
    """The guards that it has and the build does not, each as `SPECIALIZATION.guard`."""


@dataclass(frozen=True)
class VmProof:
    tiers: Mapping[str, str]
    """Each tier, with the reason why it cannot run, or with an empty string."""
    proof: Limitations = field(default_factory=Limitations)
    opcodes: tuple[str, ...] = ()
    """All that the build's compiler may emit."""
    families: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    """Those changes to the bytecode since 3.13 that the VM knows and the build has."""
    missing: tuple[str, ...] = ()
    """The C functions that the VM has a use for, and that the build does not export."""
    unsound: Mapping[str, str] = field(default_factory=dict)
    """For each specialization that has hit unsoundly in a proof, a program in which it does."""
    fatal: Mapping[str, str] = field(default_factory=dict)
    """Each input of a proof on which the build has crashed or hung, with which of the two."""

    def engine(self, tier: str) -> Engine:
        return engines.virtual(tier, asdict(self.proof))

    @property
    def proved_opcodes(self) -> list[str]:
        """Those of which at least some uses are proved."""
        return [name for name in self.opcodes if name not in self.proof.unproved]

    @property
    def predicted_families(self) -> list[str]:
        return [name for name in self.families if name not in self.proof.unpredicted]

    def differences_from(self, baseline: "VmProof") -> Iterator[tuple[str, list[str]]]:
        """Yield what holds on the baseline and not here, each with the instructions concerned."""
        ours, theirs = self.proof, baseline.proof
        for use in sorted(ours.unproved.keys() - theirs.unproved.keys()):
            yield f"{use}: {ours.unproved[use]}", use.split()[:1]
        for guard in sorted({*ours.lacking_guards} - {*theirs.lacking_guards}):
            specialization, _, name = guard.partition(".")
            yield f"{specialization} no longer checks {name}", [specialization]
        for family, reason in ours.unpredicted.items():
            if reason != theirs.unpredicted.get(family):
                # Nearly every program has a site of the family, so only its members tell.
                named = re.findall(r"\b[A-Z_]+\b", reason)
                yield f"{family}: {reason}", [each for each in named if each not in self.families]
        for case in sorted(self.fatal.keys() - baseline.fatal.keys()):
            yield f"{self.fatal[case]}, in {case}", []
        for rule, value in ours.rules.items():
            if (old := theirs.rules.get(rule, value)) != value:
                yield f"the rule {rule} is {value}, and on the baseline {old}", []
        for change in sorted({*self.changes} ^ {*baseline.changes}):
            where = "target" if change in self.changes else "baseline"
            yield f"{change}, but only on the {where}", []


def prove_vm(target: Target) -> VmProof:
    """The answer is remembered for the build, unless the VM has not come to an answer at all."""
    memory = BuildMemory(target, ignoring=_IRRELEVANT_PREFIXES)
    try:
        return memory.recall("proof of the VM", VmProof, partial(_ask, target))
    except (HarnessError, InputError) as error:
        return VmProof({"plain": str(error)})


def _ask(target: Target) -> VmProof:
    host = engines.warm()
    arguments = *target.flags, *host.arguments("prove-vm")
    answer = processes.ask(target.path, arguments, host.environment(target))
    try:
        return msgspec.json.decode(answer.stdout.rstrip().rpartition(b"\n")[2], type=VmProof)
    except msgspec.DecodeError:
        cause = answer.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = cause or f"exit status {answer.returncode}"
        raise HarnessError(f"the VM does not load ({cause})") from None
