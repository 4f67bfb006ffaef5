"""Builds the handlers of a family: warm up, specialize, hit, miss and back off."""

import functools
from collections.abc import Callable, Collection
from typing import Any

from ..faults import trips
from ..interpreter.code import NAMES, NUMBERS
from ..interpreter.definitions import Handler, compile_handler, parameters_of
from ..interpreter.frame import Frame, Signal
from .counters import CACHE, COOLDOWN, COUNTER, STEP, backed_off
from .definitions import Choice, Decline, Family, Guard, Specialization
from .sites import shape


@functools.cache
def chooser_of(family: Family) -> Callable[[Frame, list[Any], int], Any]:
    """The family's chooser, as a function of what a handler is given."""
    assert family.choose is not None
    call = f"return choose({family.arguments(parameters_of(family.choose))})"
    return compile_handler("choose_", [call], {"choose": family.choose})


def fill_cache(units: list[Any], pc: int, choice: Choice) -> None:
    for at, name in enumerate(choice.specialization.family.cache, pc + CACHE):
        units[at] = choice.cache.get(name, 0)


def handlers_of(family: Family, generic: Handler, lacking: Collection[str]) -> dict[int, Handler]:
    """The handler of the family's base instruction and of each specialization, by opcode.

    `lacking` names the guards that this build does not have.
    """
    base = NUMBERS[family.name]
    choose = chooser_of(family)
    values = [source for name, source in family.inputs.items() if name != "name"]
    shapes = "".join([f"shape({source}), " for source in values])
    shape_of = compile_handler("shape_of", [f"return ({shapes})"], {"shape": shape})
    handlers: dict[int, Handler] = {}

    def specialize(frame: Frame, stack: list[Any], oparg: int) -> Signal:
        units, pc = frame.units, frame.pc
        site = frame.code.profile[pc]
        chosen = choose(frame, stack, oparg)
        if type(chosen) is Specialization:
            chosen = Choice(chosen)
        if type(chosen) is Choice and not chosen.specialization.exists:
            chosen = Decline(f"this build has no {chosen.specialization.name}")
        if type(chosen) is Decline and chosen.unasked:
            units[pc + COUNTER] += 1 << 16
        elif type(chosen) is Decline and not chosen.stays:
            units[pc], units[pc + COUNTER] = base, backed_off(units[pc + COUNTER])
            site.back_off()
        elif type(chosen) is Decline:
            units[pc + COUNTER] = COOLDOWN
            site.note("stay", NAMES[units[pc]])
        else:
            fill_cache(units, pc, chosen)
            units[pc], units[pc + COUNTER] = NUMBERS[chosen.specialization.name], COOLDOWN
            site.note("specialize", chosen.specialization.name)
        return handlers[units[pc]](frame, stack, oparg)

    def count_down(frame: Frame, stack: list[Any], oparg: int) -> Signal:
        units, pc = frame.units, frame.pc
        if units[pc + COUNTER] < STEP:
            return specialize(frame, stack, oparg)
        units[pc + COUNTER] -= STEP
        if units[pc] == base:
            if (event := frame.code.profile[pc].latest).kind == "generic":
                event.count += 1
            else:
                frame.code.profile[pc].note("generic", family.name)
        return generic(frame, stack, oparg)

    def miss(frame: Frame, stack: list[Any], oparg: int, name: str, guard: str) -> Signal:
        if family.before_miss:
            family.before_miss(frame, stack, oparg, name)
        frame.code.profile[frame.pc].miss(name, guard, shape_of(frame, stack, oparg))
        if family.after_miss:
            family.after_miss(stack, oparg, name, guard)
        return count_down(frame, stack, oparg)

    def settle(frame: Frame, stack: list[Any], oparg: int) -> Signal:
        if not (chosen := choose(frame, stack, oparg)).exists:
            return generic(frame, stack, oparg)
        frame.units[frame.pc] = opcode = NUMBERS[chosen.name]
        return handlers[opcode](frame, stack, oparg)

    handlers[base] = count_down if family.counted else settle
    for member in family.members:
        handlers[NUMBERS[member.name]] = (
            _guarded(member, miss, generic, lacking) if family.counted else member.action.handler
        )
    return handlers


def _guarded(
    member: Specialization, miss: Callable[..., Signal], generic: Handler, lacking: Collection[str]
) -> Handler:
    names: dict[str, object] = {"miss": miss, "generic": generic, "action": member.action.handler}
    names |= {"name": member.name, "trips": trips}
    site = "frame.code.profile[frame.pc]"

    def unless(check: Guard, *then: str) -> list[str]:
        arguments, test = member.family.arguments(check.parameters), f"test{len(names)}"
        names[test] = check.exact_type or check.test
        fails = (
            f"type({arguments}) is not {test}" if check.exact_type else f"not {test}({arguments})"
        )
        return [f"if {fails}:", *[f"    {line}" for line in then]]

    def audited(*audits: Guard) -> list[str]:
        unsound = f"{site}.hit_unsoundly(name, {{!r}})"
        blocks = [unless(each, unsound.format(each.name), run_generic) for each in audits]
        return [line for block in blocks for line in block]

    run_generic, body = "return generic(frame, stack, oparg)", list[str]()
    for check in member.guards:
        if member.name_of(check) in lacking:
            # The later guards and the action rely on this one, so they are passed over.
            own = [Guard(check.name, check.audit, check.parameters)] if check.audit else []
            body += unless(check, *audited(*own, *member.audits), f"{site}.hit(name)", run_generic)
        else:
            missing = f"    return miss(frame, stack, oparg, name, {check.name!r})"
            body += unless(check, f"if trips({member.name_of(check)!r}):", missing)
    body += audited(*member.audits)
    # A site keeps its form from one hit to the next, so a run of hits needs only counting.
    body += [
        f"if (event := {site}.latest).kind == 'hit': event.count += 1",
        f"else: {site}.hit(name)",
        "return action(frame, stack, oparg)",
    ]
    return compile_handler(member.name, body, names)
