"""The IR: a control-flow graph of micro-ops, packed into one buffer.

An operand is an int: a register if it is zero or more, else constant `~operand` of the pool.

The first registers are the code's *variables*, which always hold a value. The rest are
*temporaries*. Each owns one reference from the op that defines it until a MOVE, RELEASE, FORGET or
RETURN consumes it. A constant used directly as an operand is borrowed from the pool.
"""

from .ops import TERMINATORS, Op, Opcode
from .packing import Codec, Graph, Writer
from .verifier import VerificationError, verify

__all__ = ["TERMINATORS", "Codec", "Graph", "Op", "Opcode", "VerificationError", "Writer", "verify"]
