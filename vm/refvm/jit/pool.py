"""An executor's constant pool.

The pool keeps alive every object that its traces name. Most are *pinned*: names, code and the
classes that guards test. The rest are *promoted*: values of the program's that the optimizer has
fixed under an assumption. When that breaks they are released at once, even under a running trace,
which therefore checks `still_valid` before it loads one.

The optimizer learns nothing about a constant except through `evaluate`. So `steps` is a complete
recipe for the pool, and running it again in another process checks all that was assumed.
"""

import sys
from typing import Any, NamedTuple

from ..faults import waived
from ..interpreter.frame import NULL, Frame
from .assumptions import DEPENDENCIES, Assumption, Dependent
from .registry import UOPS
from .templates import RUNTIME
from .uops.questions import is_inert

_references = sys.getrefcount


class _Released:
    """What a trace finds in place of a released constant. No guard passes on it."""


class Step(NamedTuple):
    """How an entry was made: "literal", "observe", "evaluate" or "promote". Or else "assume"."""

    kind: str
    operand: int
    # A micro-op and its arguments; for "assume", the subject and maybe the key.
    name: str = ""
    args: tuple[int, ...] = ()


# The operands that every pool starts with.
NONE, TRUE, FALSE, NOTHING, STAND_IN = ~0, ~1, ~2, ~3, ~4


class Pool:
    def __init__(self, stand_in: Frame) -> None:
        self.values: list[Any] = []
        self.literals: set[int] = set()
        self.promoted: set[int] = set()
        self.steps: list[Step] = []
        # The globals of the compiled function, in which constant N is `kN`.
        self.namespace = {**RUNTIME, "valid": True}
        # The executor, if this is one's pool, and how many steps it took over from the recorder.
        self._owner: Dependent | None = None
        self.copied_steps = 0
        self._operands: dict[object, int] = {}
        self._taken: set[Step] = set()
        for value in (None, True, False, NULL, stand_in):
            self._intern(value, (id(value), False))

    def copy_for(self, owner: Dependent) -> "Pool":
        """A pool with the same constants, in which `owner` can promote more."""
        pool = Pool(self[STAND_IN])
        pool.values, pool.literals, pool.steps = self.values[:], set(self.literals), self.steps[:]
        pool.namespace, pool._operands = self.namespace.copy(), self._operands.copy()
        pool._taken, pool._owner, pool.copied_steps = set(self._taken), owner, len(self.steps)
        return pool

    def __getitem__(self, operand: int) -> Any:
        return self.values[~operand]

    def _intern(self, value: object, key: object) -> int:
        if key not in self._operands:
            self._operands[key] = ~len(self.values)
            self.namespace[f"k{len(self.values)}"] = value
            self.values.append(value)
        return self._operands[key]

    def _log(self, step: Step) -> int:
        if step not in self._taken:
            self._taken.add(step)
            self.steps.append(step)
        return step.operand

    def literal(self, value: int | float | str) -> int:
        """A name or number of the VM's own, which the emitter writes out.

        Never one of the program's: the host's compiler would warn about `1 is x`.
        """
        operand = self._intern(value, (type(value), value))
        self.literals.add(operand)
        return self._log(Step("literal", operand))

    def observe(self, value: object) -> int:
        """Pin a class or stub that the recorder met, for a guard to compare with."""
        return self._log(Step("observe", self._intern(value, (id(value), False))))

    def evaluate(self, name: str, *args: int) -> int:
        """Apply a micro-op to constants, and pin the result."""
        value = UOPS[name].function(*map(self.__getitem__, args))
        return self._log(Step("evaluate", self._intern(value, (id(value), False)), name, args))

    def promote_to_const_pool(self, name: str, *args: int) -> int:
        """Apply a micro-op to constants, and keep the result for as long as the executor is valid.

        The caller has assumed whatever makes the result stay the same.
        """
        value = UOPS[name].function(*map(self.__getitem__, args))
        releasable = not is_inert(type(value))
        operand = self._intern(value, (id(value), releasable))
        if releasable:
            self.promoted.add(operand)
        return self._log(Step("promote", operand, name, args))

    def assume(self, subject: int, *key: int) -> bool:
        """Invalidate the executor when a class, or an entry of a dict, changes.

        False if that cannot be watched, or has changed too often to be worth it.
        """
        step = Step("assume", subject, args=(subject, *key))
        if step not in self._taken:
            assumption = Assumption(self[subject], *map(self.__getitem__, key))
            if not DEPENDENCIES.allows(assumption):
                return False
            assert self._owner is not None
            DEPENDENCIES.add(assumption, self._owner)
            self._log(step)
        return True

    def release(self, doomed: list[object]) -> None:
        """Let go of the promoted constants. Those that would die of it go to `doomed`."""
        if not self.promoted or waived("invalidation.constants_released"):
            return
        for operand in self.promoted:
            doomed.append(self[operand])
            self.values[~operand] = self.namespace[f"k{~operand}"] = _Released
            if _references(doomed[-1]) > 2:  # The list's reference, and the argument.
                del doomed[-1]
