"""Tries each family of specializations: does the quick tier keep step with CPython's counters?

A site is warmed on one input, natively and in the VM, and then given the other inputs or a change.
"""

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from ..dialects.current import RULES
from ..errors import UnsupportedError
from ..machine import Machine, load_tier
from ..proof import Proof
from .inputs import INPUTS, Inputs
from .isolation import CRASHES, HANGS, isolated
from .sites import SAMPLES, SPECIALIZATIONS, Bench, State, definition, lines

load_tier("quick")  # with its frames hidden, which the next line would not do
from ..quickening.families import DEFINED  # noqa: E402

_WARM = RULES.warmup // RULES.counter_step + 2
_SETTLED = RULES.cooldown // RULES.counter_step + 3
_UNCOUNTED = {name for name, family in DEFINED.items() if not family.counted}
COUNTED = sorted(SPECIALIZATIONS.keys() - _UNCOUNTED)
_BUDGET = 20_000_000
_MOST_CRASHES = 4  # on one set of inputs, after which its families are given up


class Case(NamedTuple):
    body: str
    input: str
    # What comes after the warm-up: a call with another input, or a change and one more call.
    other: str = ""
    change: str = ""

    def __str__(self) -> str:
        then = f", then on `{self.other}`" * bool(self.other)
        then += f", after `{self.change}`" * bool(self.change)
        return f"`{self.body}` on `{self.input}`{then}".replace("\n", "; ")

    @property
    def program(self) -> str:
        """The case as a program of its own."""
        calls = "for _ in range({}):\n    try:\n        site(*arguments)\n"
        calls += "    except Exception:\n        pass\n"
        parts = [SAMPLES, definition("site", self.body), f"arguments = {self.input},"]
        parts.append(calls.format(_WARM))
        if self.change:
            parts += [definition("change", self.change), "change(*arguments)"]
        return "\n".join([*parts, f"arguments = {self.other}," * bool(self.other), calls.format(1)])


@dataclass
class Findings:
    """What the cases have shown. Each mapping keeps the first of its kind."""

    # By family.
    differences: dict[str, str] = field(default_factory=dict)
    # For each guard that fails in the VM where CPython hits, its family.
    lacking_guards: dict[str, str] = field(default_factory=dict)
    # By specialization, a program in which it hits although an audit fails.
    unsound: dict[str, str] = field(default_factory=dict)
    # For each specialization that both sides have chosen, a case in which they have.
    chosen: dict[str, str] = field(default_factory=dict)
    # By case, where the results differ. Those are for the comparison of engines to find.
    results: dict[str, str] = field(default_factory=dict)
    # For each case that has been begun, its body.
    begun: dict[str, str] = field(default_factory=dict)
    # For each case that has killed the interpreter, how. It is not tried again.
    fatal: dict[str, str] = field(default_factory=dict)

    def add(self, kind: str, key: str, value: str) -> None:
        getattr(self, kind).setdefault(key, value)


Item = tuple[str, str, str]
"""The arguments of `Findings.add`."""


class _Pair:
    """One function, natively and in the VM."""

    def __init__(self, benches: Sequence[Bench], machine: Machine, body: str) -> None:
        self._native, self._virtual = (each.define(body) for each in benches)
        self._machine = machine
        self.agrees, self.instructions = True, tuple[str, ...]()

    def step(self, case: Case, arguments: Sequence[tuple[Any, ...]], times: int = 1) -> list[Item]:
        """Call both with their own arguments, and return what their sites then show."""
        expected = self._native.call(arguments[0], times)
        actual = self._virtual.call(arguments[1], times)
        if actual == UnsupportedError.__name__:  # An unproved opcode says nothing of a family.
            self._machine.recover()
            self.agrees = False
            return []
        items = [("results", str(case), repr(actual))] if expected != actual else []
        states = self._native.states()
        self.instructions = tuple([each.instruction for each in states])
        for theirs, ours, (code, at) in zip(
            states, self._virtual.states(), self._virtual.places, strict=True
        ):
            site = self._machine.tier.sites_of(code).get(at)
            if theirs != ours:
                items += _difference(case, theirs, ours, site if times == 1 else None)
            elif site and site.latest.kind == "unsound":
                items.append(("unsound", theirs.instruction, case.program))
            kinds = {kind for kind, _, _ in items}
            self.agrees &= kinds <= {"results"}
            if "unsound" in kinds or "lacking_guards" in kinds:
                break  # The two have gone different ways, so later sites get different values.
        return items


def _difference(case: Case, theirs: State, ours: State, site: Any) -> Iterator[Item]:
    has_only_missed = theirs == ours._replace(counter=ours.counter + RULES.counter_step)
    if has_only_missed and site and site.latest.kind == "miss":
        yield "lacking_guards", f"{ours.instruction}.{site.latest.guard}", ours.family
        problem = f"{ours.instruction} hits although its guard {site.latest.guard} fails"
    elif theirs.instruction == ours.instruction:
        counters = (each.counter // RULES.counter_step for each in (theirs, ours))
        problem = "{} has its counter at {}, and in the VM at {}".format(
            ours.instruction, *counters
        )
    else:
        problem = f"CPython has {theirs.instruction} where the VM has {ours.instruction}"
    yield "differences", ours.family, f"{problem}, in {case}"


def try_inputs(
    given: Inputs, machine: Machine, skipped: Collection[str] = (), *, thorough: bool = False
) -> Iterator[Item]:
    """Yield what these inputs show. `machine` has not been entered yet.

    Unless `thorough`, only the first input for each specialization goes on to meet the others.
    """
    texts, native = lines(given.inputs), Bench()
    # Made before the machine swaps any builtin for a look-alike.
    natives = {body: [*map(native.make, texts)] for body in lines(given.bodies)}
    with warnings.catch_warnings(action="ignore"), machine:
        benches = native, Bench(machine)
        for body, made in natives.items():
            inputs = {t: (n, benches[1].make(t)) for t, n in zip(texts, made, strict=True)}
            seen = set()
            for text, arguments in inputs.items():
                if str(case := Case(body, text)) in skipped:
                    continue
                yield "begun", str(case), body
                pair = _Pair(benches, machine, body)
                yield from pair.step(case, arguments, _WARM)
                if pair.agrees and (thorough or pair.instructions not in seen):
                    seen.add(pair.instructions)
                    yield from (("chosen", each, str(case)) for each in pair.instructions)
                    yield from _try_others(benches, machine, case, inputs)
                    for change in lines(given.changes):
                        changed = case._replace(change=change)
                        yield from _try_change(benches, machine, changed, thorough)


def _try_others(
    benches: Sequence[Bench], machine: Machine, case: Case, inputs: dict[str, Any]
) -> Iterator[Item]:
    pair, warm = None, None
    for other, arguments in inputs.items():
        # A site that has differed, or has specialized anew, has no more to say of this case.
        if not (pair and pair.agrees and pair.instructions == warm):
            pair = _Pair(benches, machine, case.body)
            yield from pair.step(case, inputs[case.input], _WARM)
            warm = pair.instructions
        if pair.agrees:
            yield from pair.step(case._replace(other=other), arguments)


def _try_change(
    benches: Sequence[Bench], machine: Machine, case: Case, settles: bool
) -> Iterator[Item]:
    pair, arguments = _Pair(benches, machine, case.body), [e.make(case.input) for e in benches]
    yield from pair.step(case._replace(change=""), arguments, _WARM)
    for bench, own in zip(benches, arguments, strict=True):
        bench.helper(case.change).call(own)
    for times in (1, _SETTLED)[: 1 + settles]:
        if pair.agrees:
            yield from pair.step(case, arguments, times)


def _try_all(chosen: Sequence[Inputs], proof: Proof, found: Findings) -> set[Inputs]:
    """Add what each of `chosen` shows to `found`. Return those that show a guard to be lacking."""

    def job(given: Inputs) -> Iterator[Item]:
        machine = Machine("quick", budget=_BUDGET, fault="", proof=proof)
        return try_inputs(given, machine, found.fatal)

    lacking = set()
    for attempt in range(1, _MOST_CRASHES + 1):
        results, failed = isolated([partial(job, each) for each in chosen]), []
        for given, result in zip(chosen, results, strict=True):
            for item in result.items:
                found.add(*item)
            lacking |= {given for kind, _, _ in result.items if kind == "lacking_guards"}
            begun = [case for kind, case, _ in result.items if kind == "begun"]
            if begun and result.failure in (CRASHES, HANGS):
                found.add("fatal", begun[-1], result.failure)
                if result.failure == CRASHES and attempt < _MOST_CRASHES:
                    failed.append(given)
                    continue
                for state in Bench().define(found.begun[begun[-1]]).states():
                    found.add("differences", state.family, f"{result.failure}, in {begun[-1]}")
        chosen = failed
    return lacking


def prove_families(proof: Proof) -> tuple[Proof, Findings]:
    """Return the proof with its families and guards filled in, and all that was found."""
    found = Findings()
    again = _try_all([*INPUTS.values()], proof, found)
    proof = replace(proof, lacking_guards=sorted(found.lacking_guards))
    # Now the VM hits where CPython does, and so makes its audits there.
    _try_all([each for each in INPUTS.values() if each in again], proof, found)
    reasons = {name: _why_unpredicted(name, found) for name in COUNTED}
    return replace(proof, unpredicted={k: v for k, v in reasons.items() if v}), found


def _why_unpredicted(name: str, found: Findings) -> str:
    family = DEFINED.get(name)
    known = {member.name for member in family.members} if family else set()
    if unknown := [each for each in SPECIALIZATIONS[name] if each not in known]:
        return f"the VM does not know {', '.join(unknown)}"
    if reason := (family and family.obstacle) or found.differences.get(name):
        return reason
    unreached = sorted(known - found.chosen.keys())
    return f"no input leads to {', '.join(unreached)}" * bool(unreached)
