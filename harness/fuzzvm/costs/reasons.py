"""Puts into words why a site is slow, or a trace is left. Code stands in backticks."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from math import floor, log10
from typing import TypeVar

from fuzzvm.costs.tiers import Departure
from fuzzvm.worker.protocol.costs import Callee, Instruction, Operands, SiteSamples

_T = TypeVar("_T")

_WITH_HOOKS = "LOAD_ATTR", "STORE_ATTR", "STORE_SUBSCR", "TO_BOOL", "UNPACK_SEQUENCE"
_NEARLY_ALL = 0.9
_KINDS_SHOWN = 3

_MODIFIED = "the class keeps being modified, or made anew"
_NEW_FUNCTION = "the function keeps being modified, or made from new code"
_NEW_GLOBALS = "names keep being added to the globals or deleted, or the globals are another dict"
_LOST_VALUES = "the instance's `__dict__` was replaced, or has outgrown its inline values"
_NOT_ASCII = "the string is not ASCII"
_TOO_BIG = "an int has more than 30 bits"
# What it means that one of the VM's guards fails, although the operands' types stay the same.
GUARDS = {
    "arguments_are_exact": "the number of arguments varies",
    "can_resume": "the generator is running or has finished",
    "character_is_ascii": _NOT_ASCII,
    "class_caches_getitem": _MODIFIED,
    "dict_is_unmade": "some instances have a `__dict__`",
    "extension_applies": "a number is out of the fast path's range",
    "getter_is_unchanged": _NEW_FUNCTION,
    "hint_is_right": "the instances' dicts hold their keys in different orders, or are not there",
    "index_in_range": "the index is negative or out of range",
    "inline_value_is_set": "the instance leaves the attribute to its class or to `__getattr__`",
    "instance_has_no_dict": "the instance's `__dict__` has been made, as by `vars()`",
    "left_is_compact": _TOO_BIG,
    "left_is_stored_next": "the string is not stored back into its variable",
    "length_matches": "the sequence has the wrong length",
    "owner_is_compact": _TOO_BIG,
    "receiver_is_of_defining_class": "the method is called on a subclass of its builtin type",
    "result_is_compact": "the result has more than 30 bits",
    "right_is_compact": _TOO_BIG,
    "same_builtin_entries": "names keep being added to the builtins or deleted",
    "same_class_version": _MODIFIED,
    "same_convention": "the builtin has flags, such as METH_CLASS, that the guard does not expect",
    "same_function_version": _NEW_FUNCTION,
    "same_getitem_version": _NEW_FUNCTION,
    "same_global_entries": _NEW_GLOBALS,
    "same_global_keys": _NEW_GLOBALS,
    "same_method_version": _NEW_FUNCTION,
    "same_module_keys": "names keep being added to the module or deleted",
    "same_shared_keys": "the instances keep getting attributes with new names",
    "same_type_version": _MODIFIED,
    "self_is_a_list": "the method is called on a subclass of list",
    "slot_is_set": "the slot is empty",
    "string_is_ascii": _NOT_ASCII,
    "values_are_inline": _LOST_VALUES,
}


@dataclass(frozen=True)
class Reason:
    text: str
    cause: Hashable = None
    """It is equal for sites that are slow for one reason. None if that is not known."""
    is_inherent: bool = False
    """Whether the program could do nothing about it."""


def about(number: float) -> str:
    """Spell an estimate, with two significant digits."""
    return f"{round(number, 1 - floor(log10(number))) if number >= 1 else number:,.0f}"


def spelled(instruction: Instruction, operands: Operands) -> str:
    if len(operands) != 2:
        return ", ".join(operands)
    left, right = operands
    is_subscript = instruction.operator in ("", "[]")
    return f"{left}[{right}]" if is_subscript else f"{left} {instruction.operator} {right}"


def shares(weights: Mapping[Operands, float]) -> list[tuple[Operands, float]]:
    """Return each kind of operands with its share of the runs, the most common first."""
    total = sum(weights.values())
    return [(kind, each / total) for kind, each in Counter(weights).most_common() if kind]


def hook_of(instruction: Instruction, site: SiteSamples) -> Callee | None:
    """Return the Python function, such as a `__getattr__`, that a site's slow runs mostly call.

    What a call, a loop or an operator runs is no hook: it is the work that was asked for.
    """
    is_usual = site.callee and 0 < site.misses + site.generic < 2 * site.callee.calls
    return site.callee if is_usual and instruction.name in _WITH_HOOKS else None


def of_site(instruction: Instruction, site: SiteSamples) -> Reason:
    reason = _of_site(instruction, site)
    if hook := hook_of(instruction, site):
        return Reason(f"{reason.text}; it calls `{hook.function}`", hook[1:])
    return reason


def _of_site(instruction: Instruction, site: SiteSamples) -> Reason:
    declines = [(each, weight) for each, weight in site.obstacles.items() if each.decline]
    guards = [(each, weight) for each, weight in site.obstacles.items() if not each.decline]
    declined, missed = (sum(weight for _, weight in each) for each in (declines, guards))
    kinds, effect = shares(site.operands), _effect(instruction, site)
    operands = _for(instruction, kinds)
    # One odd operand misses, and can make the next one miss too.
    vary = kinds and 1 - kinds[0][1] >= (site.misses + site.generic) / instruction.runs / 4
    lead = f"{_mixture(instruction, kinds)}, so it {effect}" if vary else f"{effect}{operands}"

    if declined > missed:
        why, is_inherent = _commonest(((e.decline, e.is_inherent), n) for e, n in declines)
        if declined >= _NEARLY_ALL * sum(site.operands.values()):
            stuck = f"keeps missing as {site.form}, and " * (site.misses > site.generic)
            lead = f"{stuck}does not specialize{operands}"
        culprits = frozenset(each.operands for each, _ in declines)
        return Reason(f"{lead}: {why}", (why, culprits), is_inherent)
    everyone = frozenset(kind for kind, _ in kinds)
    if vary:
        return Reason(lead, everyone)
    if missed:
        guard = _commonest((each.guard, weight) for each, weight in guards)
        why = GUARDS.get(guard or "", f"the guard `{guard}` fails")
        return Reason(f"{lead}: {why}", (why, everyone))
    if site.misses > site.generic:
        return Reason(f"{lead}, as {site.form}")
    return Reason(f"does not specialize{operands}")


def _commonest(weighted: Iterable[tuple[_T, float]]) -> _T:
    totals = defaultdict[_T, float](float)
    for each, weight in weighted:
        totals[each] += weight
    return max(totals, key=totals.__getitem__)


def _effect(instruction: Instruction, site: SiteSamples) -> str:
    if site.misses <= site.generic:
        return f"is generic on {site.generic / instruction.runs:.0%} of runs"
    again = f" and specializes again {about(site.retries)} times" * (site.retries > 1)
    return f"misses on {site.misses / instruction.runs:.0%} of runs{again}"


def _for(instruction: Instruction, kinds: list[tuple[Operands, float]]) -> str:
    names = [f"`{spelled(instruction, kind)}`" for kind, _ in kinds[:_KINDS_SHOWN]]
    others = " and others" * (len(kinds) > _KINDS_SHOWN)
    return f" for {', '.join(names)}{others}" if names else ""


def _mixture(instruction: Instruction, kinds: list[tuple[Operands, float]]) -> str:
    parts = [f"`{spelled(instruction, kind)}` on {share:.0%}" for kind, share in kinds]
    parts[0] += " of runs"
    if len(rest := kinds[_KINDS_SHOWN:]) > 1:
        parts[_KINDS_SHOWN:] = [f"{len(rest)} other kinds on {sum(e for _, e in rest):.0%}"]
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else parts[0]


def rounds(share: float) -> str:
    if (tenths := round(10 * share)) == 10:
        return "in every round"
    if tenths > 1:
        return f"in {tenths} rounds of 10"
    return f"in 1 round of {about(1 / share)}"


def of_departure(instruction: Instruction, departure: Departure) -> Reason:
    often = rounds((departure.to_tier_one + departure.to_side_trace) / instruction.runs)
    if departure.guard is None:
        return Reason(f"the trace ends here, at {instruction.name}, and is left {often}")
    turns = departure.to_side_trace > departure.to_tier_one
    where = "a side trace" if turns else "tier 1"
    return Reason(f"leaves the trace {often}, at {departure.guard}, for {where}")


def of_busy_sites(sites: list[SiteSamples]) -> str:
    """Return a clause on the sites of a loop or function, to follow another."""
    if slow := sum(bool(each.misses or each.generic) for each in sites):
        return f", and {slow} of its {len(sites)} sites {'is' if slow == 1 else 'are'} slow"
    forms = [*dict.fromkeys(each.form for each in sites if each.form)]
    more = " and others" * (len(forms) > _KINDS_SHOWN)
    return f", and its sites all hit, as {', '.join(forms[:_KINDS_SHOWN])}{more}" * bool(forms)
