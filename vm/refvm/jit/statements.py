"""Writes the ops of one block as Python statements, for the emitter.

A value that cannot fail and is used only once is written where it is used, not stored.
"""

from collections.abc import Collection, Sequence

from . import checks
from .exits import Exit, FrameMap
from .ir import Op, Opcode
from .ir.ops import CONSUMERS
from .pool import Pool
from .registry import UOPS, Effect

_DROPS = (Opcode.RELEASE, Opcode.FORGET)


class _Literal(str):
    """The source of a string, which `{0:name}` gives without its quotes."""

    def __format__(self, spec: str) -> str:
        return self[1:-1] if spec == "name" else str.__str__(self)


def _drops(ops: Sequence[Op]) -> Sequence[Op]:
    """The releases that `ops` begins with."""
    for count, op in enumerate(ops):
        if op.opcode not in _DROPS:
            return ops[:count]
    return ops


def _forgotten(ops: Sequence[Op]) -> set[int]:
    return {each.args[0] for each in _drops(ops) if each.opcode is Opcode.FORGET}


def _can_wait(op: Op) -> bool:
    uop = UOPS[op.name]
    return len(op.results) == 1 and uop.total and uop.effect is Effect.PURE and not uop.spreads


class Statements:
    def __init__(self, pool: Pool, maps: list[FrameMap], exits: list[Exit], variables: int) -> None:
        """Each exit that the statements can take is added to `exits`."""
        self._pool, self._maps, self._exits = pool, maps, exits
        self._variables = variables
        self._lines: list[str] = []
        # Values that are not stored yet, by register: the expression, and the registers it reads.
        self._deferred: dict[int, tuple[str, set[int]]] = {}
        # While any is deferred: the registers that nothing reads after the current op.
        self._dying: set[int] = set()
        # Those that it reads.
        self._reads: set[int] = set()
        # Moves further on that an earlier statement has made.
        self._done: list[Op] = []

    def exit(self, op: Op, *, raises: bool = False) -> int:
        self._exits.append(Exit(op.exit, op.state, raises, op.name))
        return -len(self._exits)

    def of_block(self, ops: list[Op], following: list[list[Op]]) -> tuple[list[str], str]:
        """The lines of a block, and the test of its BRANCH. `following` are its targets."""
        self._lines, test = [], ""
        for at, op in enumerate(ops):
            if self._done and op is self._done[0]:
                del self._done[0]
                continue
            if self._deferred:
                afterwards = following if op.targets else [ops[at + 1 : at + 8]]
                self._dying = set.intersection(*map(_forgotten, afterwards))
            if op.opcode is Opcode.APPLY:
                self._apply(op, ops[at + 1 : at + 3 + len(op.args) + len(op.results)])
            elif op.opcode is Opcode.BRANCH:
                test = self._expression(op)
            else:
                self._other(op)
        self._deferred.clear()
        return self._lines, test

    def _name(self, operand: int) -> str:
        if operand >= 0:
            return f"r{operand}"
        literal = operand in self._pool.literals
        return _Literal(repr(self._pool[operand])) if literal else f"k{~operand}"

    def _store(self, registers: Collection[int]) -> None:
        """Store those of `registers` that are deferred, and any that read what this overwrites."""
        if not self._deferred:
            return
        due = [register for register in self._deferred if register in registers]
        for register in due:
            due += [
                r for r, (_, reads) in self._deferred.items() if register in reads and r not in due
            ]
        if due:
            # In one assignment, since they may read each other's registers.
            sources = ", ".join([self._deferred.pop(register)[0] for register in due])
            self._lines.append(f"{', '.join(map(self._name, due))} = {sources}")

    def _before_changing(
        self, registers: Collection[int], except_for: Collection[int] = ()
    ) -> None:
        if not self._deferred:
            return
        readers = [r for r, (_, reads) in self._deferred.items() if not reads.isdisjoint(registers)]
        self._store([register for register in readers if register not in except_for])

    def _store_before(self, op: Op) -> None:
        """Store the deferred values that cannot be written into `op`, nor wait until after it."""
        uop = UOPS[op.name]
        if not uop.total or op.opcode is Opcode.GUARD:
            self._store(op.state)
        once = [
            each
            for index, each in enumerate(op.args)
            if each in self._dying and op.args.count(each) == uop.source.count(f"{{{index}}}") == 1
        ]
        self._store([each for each in op.args if each not in once])
        if op.opcode is Opcode.BRANCH:
            self._store([each for each in self._deferred if each not in once])
        elif not _can_wait(op):
            self._before_changing(op.results)

    def _expression(self, op: Op, handed: str = "None") -> str:
        if self._deferred:
            self._store_before(op)
        self._reads, args = set(), []
        for operand in op.args:
            source, reads = self._deferred.pop(operand, (None, {operand}))
            args.append(self._name(operand) if source is None else f"({source})")
            self._reads |= reads
        return UOPS[op.name].source.format(
            *args,
            all=", ".join(args),
            rest="".join([f"{each}, " for each in args[1:]]),
            tail=", ".join(args[2:]),
            handed=handed,
        )

    def _apply(self, op: Op, following: list[Op]) -> None:
        uop, handed = UOPS[op.name], "None"
        if "{handed}" in uop.source:
            self._store(list(self._deferred))
            # A callee takes over the arguments that die with the call.
            for drop in _drops(following):
                if drop.opcode is Opcode.RELEASE and drop.args[0] in op.args[1:]:
                    handed = f"(r{drop.args[0]} := {handed})"
        line = self._expression(op, handed)
        if _can_wait(op):
            self._deferred[op.results[0]] = line, self._reads
            return
        if op.results:
            results = self._destinations(op, following)
            line = f"{', '.join(map(self._name, results))}{',' * uop.spreads} = {line}"
        if uop.total:
            self._lines.append(line)
        elif op.name == "count_round":
            # From here on, an exception from outside, such as KeyboardInterrupt, is raised here.
            self._lines.append(f"exit = {self.exit(op, raises=True)}; {line}")
        else:
            self._attempt(line, self.exit(op, raises=uop.effect is Effect.ESCAPES))

    def _attempt(self, line: str, exit: int) -> None:
        # A `try` costs the host nothing until something is raised.
        self._lines += [f"try: {line}", f"except: error = exception(); at = {exit}; break"]

    def _destinations(self, op: Op, following: list[Op]) -> list[int]:
        """Where the results go: straight into variables, as far as that is their next step."""
        results = list(op.results)
        moves = [each for each in following if each.opcode is not Opcode.FORGET]
        if op.name == "items" and moves[0].opcode is Opcode.RELEASE and moves[0].args == op.args:
            del moves[0]  # It frees no item, as they are all held.
        for index, move in enumerate(moves[: len(results)]):
            if move.opcode is not Opcode.MOVE or move.args[0] != results[index]:
                break
            if move.results[0] >= self._variables or self._deferred:
                break
            results[index] = move.results[0]
            self._done.append(move)
        return results

    def _other(self, op: Op) -> None:
        if op.opcode is Opcode.GUARD:
            test, exit = self._expression(op), self.exit(op)
            if not checks.is_off(op.name, self._maps[op.exit]):
                self._lines.append(f"if not ({test}): at = {exit}; break")
            return
        if op.opcode is Opcode.FORGET:
            self._deferred.pop(op.args[0], None)
            return
        changed = op.results + (op.args if op.opcode in CONSUMERS else ())
        moved = op.args if op.opcode is Opcode.MOVE else ()
        self._before_changing(changed, except_for=moved)
        if moved and moved[0] in self._deferred:
            self._lines.append(f"r{op.results[0]} = {self._deferred.pop(moved[0])[0]}")
            return
        self._store(list(self._deferred) if op.targets else op.args + op.state)
        results, args = list(map(self._name, op.results)), list(map(self._name, op.args))
        match op.opcode:
            case Opcode.ENTRY:
                if results:
                    self._lines.append(f"{', '.join(results)}, = frame.stack; frame.stack.clear()")
                self._lines.append(f"exit = {self.exit(op, raises=True)}")
            case Opcode.COPY:
                self._lines.append(f"{results[0]} = {args[0]}")
            case Opcode.MOVE:
                self._lines.append(f"{results[0]} = {args[0]}; {args[0]} = None")
            case Opcode.RELEASE:
                self._lines.append(f"{args[0]} = None")
            case Opcode.EXIT:
                self._lines.append(f"at = {self.exit(op)}; break")
            case Opcode.STOP:
                values = "".join([f"{self._name(each)}, " for each in op.state])
                pc = self._maps[op.exit].frames[0].pc
                self._lines.append(f"frame.stack += ({values}); frame.pc = {pc}; return frame")
            case Opcode.RETURN:
                self._lines.append(f"return {args[0]}")
