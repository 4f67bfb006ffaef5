"""The micro-ops.

Every operation of the generic interpreter, and every guard and action of a specialization, is one
as it stands. The modules here add what is left: the pieces of instructions that move control, and
the cheaper forms that the optimizer puts in once it knows more.
"""

from ...dialects.current import DIALECT
from ...interpreter.definitions import Operation
from ...quickening.families import FAMILIES
from ..registry import ESCAPES, READS, UOPS, define
from . import attributes, calls, control, generators, questions, values, variables

__all__ = [
    "attributes",
    "calls",
    "control",
    "generators",
    "name_of",
    "questions",
    "values",
    "variables",
]


def name_of(operation: Operation) -> str:
    return operation.function.__name__


def _adopt_lower_tiers() -> None:
    members = [member for family in FAMILIES for member in family.members]
    instructions = [*DIALECT.instructions.values(), *[member.action for member in members]]
    for operation in [instruction.operation for instruction in instructions]:
        if operation and name_of(operation) not in UOPS:
            spreads = operation.spreads is not None
            define(name_of(operation), operation.function, ESCAPES, spreads=spreads)
    for check in [check for member in members for check in member.guards]:
        if not check.mirror and not check.exact_type and check.name not in UOPS:
            define(check.name, check.test, READS, total=True)


_adopt_lower_tiers()
