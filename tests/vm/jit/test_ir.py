"""The packed form, its text, and the verifier."""

import random

import pytest

from refvm.jit.ir import Codec, Graph, Op, Opcode, VerificationError, Writer, verify
from refvm.jit.ir.text import format_graph, parse_graph

LOOP = """\
variables 2
b0:
  r2 = entry @0[r2]
  jump -> b1
b1:
  r3 = apply next_item(r2) @1[r2]
  branch different(r3, k3) -> b2, b3
b2:
  r0 = move(r3)
  guard type_is(r0, k5) @2[r2, k3]
  r1 = copy quietly(k200)
  jump -> b1
b3:
  forget(r3)
  release(r2)
  return(r1)
"""


def test_text_parses_and_prints_back():
    graph = parse_graph(LOOP)
    verify(graph)
    assert format_graph(graph) == LOOP


def test_text_that_is_no_op_is_refused():
    with pytest.raises(ValueError, match="cannot parse 'leap -> b1'"):
        parse_graph("variables 0\nb0:\n leap -> b1")


def size_of(op, **options):
    writer = Writer(Graph(0), **options)
    writer.emit(*op)
    return len(writer.graph.buffer), writer.graph.buffer[0] >> 7


def test_a_register_takes_one_byte_or_four_as_the_opcode_says():
    assert size_of(Op(Opcode.RELEASE, args=(127,))) == (1 + 1 + 1, 0)
    assert size_of(Op(Opcode.RELEASE, args=(128,))) == (1 + 4 + 4, 1)
    assert size_of(Op(Opcode.RELEASE, args=(5,)), narrow=False) == (1 + 4 + 4, 1)


def test_any_ops_read_back_from_one_gapless_buffer():
    rng = random.Random(0)

    def operands():
        bound = rng.choice([5, 128, 129, 70_000])
        return tuple(rng.randrange(-bound, bound) for _ in range(rng.choice([0, 1, 3, 130])))

    writer, written = Writer(Graph(0)), {}
    for block in rng.sample(range(60_000), 50):
        writer.start(block)
        written[block] = [
            Op(Opcode.APPLY, f"u{rng.randrange(300)}", operands(), operands(), block, operands()),
            Op(Opcode.BRANCH, "truth", args=operands(), targets=(block, 65_535)),
        ]
        for op in written[block]:
            writer.emit(*op)
    graph = writer.graph
    assert {block: list(ops) for block, ops in graph} == written
    elsewhere = Graph(0, graph.buffer, graph.blocks, graph.ops, Codec(graph.codec.names))
    assert elsewhere.read() == graph.read()
    assert len(graph.buffer) == sum(size_of(op)[0] for ops in written.values() for op in ops)
    assert len(graph.codec.names) == len(set(graph.codec.names))


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("  return(r1)\n", "", "b3 must end in its only terminator"),
        ("  forget(r3)\n", "  jump -> b1\n", "b3 must end in its only terminator"),
        ("next_item(r2)", "next_item(r4)", "uses r4, which holds nothing"),
        ("@2[r2, k3]", "@2[r2, r3]", "uses r3, which holds nothing"),
        ("  release(r2)\n", "", "leaks r2"),
        ("  release(r2)\n", "  release(r2)\n  release(r2)\n", "uses r2, which holds nothing"),
        ("release(r2)", "release(r0)", "consumes what it does not own"),
        ("r0 = move(r3)", "r0 = copy(r3)", "paths into b1 own different temporaries"),
        ("r3 = apply", "r2 = apply", "overwrites r2"),
        ("-> b2, b3", "-> b2, b9", "goes to b9, which is missing"),
        ("-> b2, b3", "-> b2, b2", "b3 cannot be reached"),
    ],
)
def test_the_verifier_refuses(old, new, complaint):
    assert old in LOOP
    with pytest.raises(VerificationError, match=complaint):
        verify(parse_graph(LOOP.replace(old, new)))
