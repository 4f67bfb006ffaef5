"""The IR as text, for people and for tests.

    variables 2
    b0:
      entry @0[]
      guard type_is(r0, k4) @1[r0]
      r2 = apply add(r0, k5) @2[r0, k5]
      branch truth(r2) -> b1, b2

`rN` is a register, `kN` a constant, and `@N[...]` a frame map with the values that it lays out.
"""

import re

from .ops import Op, Opcode, Operands
from .packing import Graph, Writer

_WITH_EXIT = (Opcode.ENTRY, Opcode.APPLY, Opcode.GUARD, Opcode.EXIT, Opcode.STOP)
_OP = re.compile(
    r"(?:(?P<results>[r\d, ]+) = )?(?P<opcode>[a-z]+)(?: ?(?P<name>\w*)\((?P<args>[rk\d, ]*)\))?"
    r"(?: @(?P<exit>\d+)\[(?P<state>[rk\d, ]*)\])?(?: -> (?P<targets>[b\d, ]+))?"
)


def _operands(operands: Operands) -> str:
    return ", ".join([f"r{each}" if each >= 0 else f"k{~each}" for each in operands])


def format_op(op: Op) -> str:
    text = f"{_operands(op.results)} = " if op.results else ""
    text += op.opcode.name.lower()
    if op.name or op.args:
        text += f"{' ' if op.name else ''}{op.name}({_operands(op.args)})"
    if op.opcode in _WITH_EXIT:
        text += f" @{op.exit}[{_operands(op.state)}]"
    if op.targets:
        text += " -> " + ", ".join([f"b{target}" for target in op.targets])
    return text


def format_graph(graph: Graph) -> str:
    lines = [f"variables {graph.variables}"]
    for block, ops in graph:
        lines += [f"b{block}:", *[f"  {format_op(op)}" for op in ops]]
    return "\n".join(lines) + "\n"


def _parse_operands(text: str | None) -> Operands:
    words = re.findall(r"(\w)(\d+)", text or "")
    return tuple([~int(number) if kind == "k" else int(number) for kind, number in words])


def parse_graph(text: str) -> Graph:
    first, *lines = filter(None, map(str.strip, text.splitlines()))
    writer = Writer(Graph(int(first.removeprefix("variables "))))
    for line in lines:
        if label := re.fullmatch(r"b(\d+):", line):
            writer.start(int(label[1]))
        elif (op := _OP.fullmatch(line)) and op["opcode"].upper() in Opcode.__members__:
            writer.emit(
                Opcode[op["opcode"].upper()],
                op["name"] or "",
                _parse_operands(op["results"]),
                _parse_operands(op["args"]),
                int(op["exit"] or 0),
                _parse_operands(op["state"]),
                _parse_operands(op["targets"]),
            )
        else:
            raise ValueError(f"cannot parse {line!r}")
    return writer.graph
