"""Cache keys: a hash of everything that the compiled form of some code depends on."""

import functools
import hashlib
import os
import sys
from types import CodeType

from ..flow import Flow
from ..traces import Traces


def _hash(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=20).hexdigest()


@functools.cache
def _installation() -> str:
    """The VM's own source, and the exact build of the target."""
    root = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    digest = hashlib.blake2b()
    for folder, _, names in sorted(os.walk(root)):
        for name in sorted([name for name in names if name.endswith(".py")]):
            with open(os.path.join(folder, name), "rb") as file:
                digest.update(file.read())
    binary = os.stat(sys.executable)
    return _hash((digest.digest(), sys.version, sys.abiflags, binary.st_size, binary.st_mtime_ns))


def digest_of(code: CodeType, flow: Flow) -> str:
    """A hash of the control-flow graph and the signature. Lines and file names play no part.

    Nor do constants, which an entry looks up when it is linked, except for keyword names.
    """
    if flow.digest:
        return flow.digest
    graph = [(at, step.name, step.oparg, step.successors) for at, step in flow.steps.items()]
    tuples = [c for c in code.co_consts if type(c) is tuple and set(map(type, c)) == {str}]
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_stacksize
    names = code.co_qualname, code.co_names, code.co_varnames, code.co_cellvars, code.co_freevars
    flow.digest = _hash((graph, tuples, counts, names, code.co_flags, code.co_exceptiontable))
    return flow.digest


def key_of(traces: Traces) -> str:
    tier = traces.tier
    mode = repr(traces.settings), tier.meter.limited, traces.flow.in_view, tier.machine.fault
    return _hash((digest_of(traces.code.original, traces.flow), mode, _installation()))
