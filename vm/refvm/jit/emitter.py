"""Writes a graph as the source of one host function.

Register N is the local `rN` and constant N the global `kN`. Python has no goto, so each block that
several paths reach is a *section*, `while at == N:`, in the order of the bytecode, and a jump sets
`at`. Loops of several sections get a `while` of their own. A negative `at` is an exit: it matches
no section, so control falls through to the end, which hands the registers to the executor.
"""

from dataclasses import dataclass

from ..interpreter.code import Code
from .ir import Graph, Opcode
from .statements import Statements
from .tally import tally

_DEEPEST_LOOPS = 12  # The host allows twenty nested blocks.
_ENTRIES = 1 << 20  # `at` for an entry is this plus its offset in the bytecode.


@dataclass(frozen=True, slots=True)
class Layout:
    """What the emitter must know of the code."""

    code: Code
    # The offset in the bytecode of each block that is a merge or an entry.
    places: dict[int, int]
    # None if the variables stay in the frame's cells, and register 0 is the frame.
    parameters: int | None
    # The entry that a call without a frame starts from, if there is one.
    call_block: int | None


class _Emitter:
    def __init__(self, graph: Graph, layout: Layout, statements: Statements) -> None:
        self.graph, self.layout, self.statements = graph, layout, statements
        self.blocks = {block: list(ops) for block, ops in graph}
        self.targets = {block: ops[-1].targets for block, ops in self.blocks.items()}
        self.entries = [b for b, ops in self.blocks.items() if ops[0].opcode is Opcode.ENTRY]
        arrivals = tally([target for targets in self.targets.values() for target in targets])
        heads = {self.targets[block][0] for block in self.entries}
        heads |= {block for block, count in arrivals.items() if count > 1}
        self.sections = {b: n for n, b in enumerate(sorted(heads, key=layout.places.__getitem__))}
        self.lines: list[str] = []
        self._sizes: dict[int, int] = {}

    def function(self) -> str:
        variables, parameters = self.graph.variables, self.layout.parameters
        used = {register for ops in self.blocks.values() for op in ops for register in op.results}
        temporaries = [f"r{register}" for register in sorted(used) if register >= variables]
        names = [f"r{register}" for register in range(variables)]
        passed, rest = names[: parameters or 0], names[parameters or 0 :]

        self.lines.append(f"def trace({', '.join([*passed, 'closure', 'room', 'frame'])}):")
        if rest:
            self.lines.append(f" {' = '.join(rest)} = {'frame' if parameters is None else 'NULL'}")
        self.lines += [f" {' = '.join([*temporaries, 'error'])} = None", " try:"]
        self._write_entries(names)
        self._write_sections()
        registers = [
            f"r{r}" if r < variables or r in used else "None"
            for r in range(max(used, default=0) + 1)
        ]
        registers += names[len(registers) :]
        self.lines += [
            " except BaseException as caught:",
            "  at, error = exit, caught",
            f" state = [{', '.join([*registers, 'error'])}]",
            f" {' = '.join([*names, *temporaries, 'bound', 'closure', 'error'])} = None",
            " return leave(~at, state, room, frame)",
        ]
        return "\n".join(self.lines)

    def _write_entries(self, variables: list[str]) -> None:
        indent, call = "  ", self.layout.call_block
        if call is not None:
            exit = self.statements.exit(self.blocks[call][0], raises=True)
            self.lines += ["  if frame is None:", *[f"   {line}" for line in self._prologue()]]
            self.lines.append(f"   at = {self.sections[self.targets[call][0]]}; exit = {exit}")
            self.lines.append("  else:")
            indent += " "
        if self.layout.parameters is not None and variables:
            self.lines.append(f"{indent}{', '.join(variables)}, = take_variables(frame)")
        self.lines.append(f"{indent}at = {_ENTRIES} + frame.pc")
        for block in self.entries:
            self._write_section(block, _ENTRIES + self.layout.places[block], indent)

    def _prologue(self) -> list[str]:
        """What the instructions before RESUME do, for a call that has no frame."""
        code, parameters = self.layout.code, self.layout.parameters or 0
        lines = [f"r{n} = CellType({f'r{n}' * (n < parameters)})" for n in code.prologue_cells]
        if free := range(code.first_free, len(code.variables)):
            lines.append("".join([f"r{slot}, " for slot in free]) + "= closure")
        return [*lines, f"meter.count += {float(len(lines))}"] if lines else []

    def _write_sections(self) -> None:
        loops = self._loops()
        ends: list[int] = []
        for block, number in self.sections.items():
            if number in loops and len(ends) < _DEEPEST_LOOPS:
                self.lines.append(
                    f"{' ' * (2 + len(ends))}while {number} <= at <= {loops[number]}:"
                )
                ends.append(loops[number])
            self._write_section(block, number, " " * (2 + len(ends)))
            while ends and ends[-1] == number:
                ends.pop()

    def _loops(self) -> dict[int, int]:
        """The last section of each loop by its first, widened until loops nest."""
        back = [
            (self.sections[target], number)
            for block, number in self.sections.items()
            for each in self._tree(block)
            for target in self.targets[each]
            if self.sections.get(target, number) < number
        ]
        loops: dict[int, int] = {}
        for first, last in sorted(back, reverse=True):
            loops[first] = max([last, *[end for start, end in loops.items() if start <= last]])
        return loops

    def _tree(self, block: int) -> list[int]:
        """The blocks that are written inside `block`, itself included, parents first."""
        found = [block]
        for each in found:
            found += [target for target in self.targets[each] if target not in self.sections]
        return found

    def _write_section(self, block: int, number: int, indent: str) -> None:
        for each in reversed(self._tree(block)[1:]):
            self._sizes[each] = 1 + sum([self._sizes.get(t, 0) for t in self.targets[each]])
        self.lines.append(f"{indent}while at == {number}:")
        self._write_tree(block, number, indent + " ")

    def _write_tree(self, block: int, section: int, indent: str) -> None:
        while True:
            following = [self.blocks[target] for target in self.targets[block]]
            lines, test = self.statements.of_block(self.blocks[block], following)
            self.lines += [indent + line for line in lines]
            match self.targets[block]:
                case (passed, failed):
                    # The smaller side is indented, which keeps the nesting shallow.
                    if self._sizes.get(passed, 0) < self._sizes.get(failed, 0):
                        inner, block = passed, failed
                    else:
                        inner, block, test = failed, passed, f"not ({test})"
                    self.lines.append(f"{indent}if {test}:")
                    if not self._write_jump(inner, section, indent + " "):
                        self._write_tree(inner, section, indent + " ")
                case (target,):
                    block = target
                case _:
                    return
            if self._write_jump(block, section, indent):
                return

    def _write_jump(self, block: int, section: int, indent: str) -> bool:
        if (number := self.sections.get(block)) is not None:
            self.lines.append(
                indent + ("continue" if number == section else f"at = {number}; break")
            )
        return number is not None


def emit(graph: Graph, layout: Layout, statements: Statements) -> str:
    """The source of `trace(*parameters, closure, room, frame)`."""
    return _Emitter(graph, layout, statements).function()
