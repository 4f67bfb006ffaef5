"""What is known about the values in registers: their constants and their exact types."""

from typing import Self

from ...faults import trips, waived
from ..ir import Op
from ..ir.ops import CONSUMERS, TESTS, TRANSFERS
from ..pool import Pool
from ..registry import UOPS
from ..uops.questions import is_fixed
from .rewriting import escapes


class Facts:
    def __init__(self, pool: Pool, variables: int) -> None:
        self.pool = pool
        self.variables = variables
        # Both give constants. The class of an instance can be assigned, so `changeable` lists the
        # registers whose type is known only until the next op that escapes.
        self.constants: dict[int, int] = {}
        self.types: dict[int, int] = {}
        self.changeable: set[int] = set()
        # A constant has had to pass for another type, so what follows was not meant for it.
        self.contradicted = False

    def copy(self) -> Self:
        other = self.__class__(self.pool, self.variables)
        other.constants, other.types = self.constants.copy(), self.types.copy()
        other.changeable = self.changeable.copy()
        other.contradicted = self.contradicted
        return other

    def constant(self, operand: int) -> int | None:
        return operand if operand < 0 else self.constants.get(operand)

    def type_constant(self, operand: int) -> int | None:
        if operand in self.types:
            return self.types[operand]
        constant = self.constant(operand)
        if constant is None:
            return None
        if is_fixed(type(self.pool[constant])) or waived("precondition.constant_keeps_class"):
            return self.pool.evaluate("type_of", constant)
        return None

    def exact_type(self, operand: int) -> type | None:
        constant = self.type_constant(operand)
        return None if constant is None else self.pool[constant]

    def set_type(self, register: int, constant: int) -> None:
        self.types[register] = constant
        if not is_fixed(self.pool[constant]) and trips("precondition.instance_keeps_class"):
            self.changeable.add(register)

    def learn(self, op: Op) -> None:
        opcode, name, results, args, _, _, _ = op
        if opcode in TESTS:
            if name == "type_is":
                if (known := self.constant(args[0])) is not None:
                    self.contradicted |= type(self.pool[known]) is not self.pool[args[1]]
                self.set_type(*args)
            return
        constant = cls = None
        if opcode in TRANSFERS:
            constant, cls = self.constant(args[0]), self.types.get(args[0])
        elif results and name and (gives := UOPS[name].gives):
            cls = self.pool.observe(gives)
        for register in results + args if opcode in CONSUMERS else results:
            self.constants.pop(register, None)
            self.types.pop(register, None)
        if constant is not None:
            self.constants[results[0]] = constant
        if cls is not None:
            self.set_type(results[0], cls)
        if self.changeable and escapes(op, self.variables):
            for register in self.changeable:
                self.types.pop(register, None)
            self.changeable.clear()
