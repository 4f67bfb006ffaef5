"""Says why a site of code that CPython itself is running is slow.

The VM executes nothing here. It is shown a site's operands, and puts them to the guards and the
chooser that the quick tier uses. So it can look at any site, at any time and in any thread.
"""

import functools
from collections.abc import Callable
from types import CellType, CodeType, FrameType
from typing import Any, NamedTuple

from ..host.layout import leave_keys_unversioned
from ..interpreter.code import Code
from ..interpreter.definitions import compile_handler
from ..interpreter.frame import NULL, Frame
from ..machine import Machine
from .adaptive import chooser_of, fill_cache
from .definitions import Choice, Decline, Specialization
from .families import FAMILIES
from .families.shared import below_recursion_limit

__all__ = ["NULL", "Obstacle", "Onlooker"]

_FAMILIES = {family.name: family for family in FAMILIES if family.counted}


class Obstacle(NamedTuple):
    """What is wrong with one set of operands. Neither field is set if nothing is."""

    # The guard that they fail, of the form that was chosen for them or else for earlier ones.
    guard: str | None = None
    decline: Decline | None = None


class Onlooker:
    """Follows the sites of one code object."""

    def __init__(self, original: CodeType) -> None:
        self._code = Code(original, _machine())
        self._forms: dict[int, Specialization] = {}

    def look(self, host: FrameType, at: int, variables: list[Any], stack: list[Any]) -> Obstacle:
        """Judge the site at offset `at`, which `host` is about to run with these values."""
        code = self._code
        if not (family := _FAMILIES.get(code.name_at(at))):
            return Obstacle()
        frame = Frame(code, [CellType(each) for each in variables])
        frame.globals, frame.builtins = host.f_globals, host.f_builtins
        frame.pc, frame.stack, oparg = at, stack, code.oparg_at(at)

        failed = None
        if (form := self._forms.get(at)) and not (failed := _guards_of(form)(frame, stack, oparg)):
            return Obstacle()
        chosen = chooser_of(family)(frame, stack, oparg)
        if type(chosen) is Decline:
            return Obstacle(failed, chosen)
        choice = chosen if type(chosen) is Choice else Choice(chosen)
        fill_cache(code.units, at, choice)
        self._forms[at] = choice.specialization
        return Obstacle(_guards_of(choice.specialization)(frame, stack, oparg) or failed)


@functools.cache
def _machine() -> Machine:
    leave_keys_unversioned()
    return Machine("quick", fault="")


@functools.cache
def _guards_of(form: Specialization) -> Callable[[Frame, list[Any], int], Any]:
    """Return a function that gives the name of the first guard that the operands fail."""
    guards = [each for each in form.guards if each is not below_recursion_limit]
    body = [
        f"if not test{index}({form.family.arguments(each.parameters)}): return {each.name!r}"
        for index, each in enumerate(guards)
    ]
    tests = {f"test{index}": each.test for index, each in enumerate(guards)}
    return compile_handler("failed_guard", [*body, "return None"], tests)
