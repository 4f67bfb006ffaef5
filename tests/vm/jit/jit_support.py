"""Runs a program on the jit tier, and keeps what its executors looked like at the end."""

import contextlib
import io
import textwrap
from dataclasses import dataclass, replace

import refvm
from refvm.jit.ir import Opcode
from refvm.jit.settings import Settings

EAGER = Settings(loop=3, function=3, side_exit=2, batch=10_000, paranoid=True, cache=False)


@dataclass
class Run:
    output: str
    machine: object
    executors: dict

    @property
    def statistics(self):
        return self.machine.tier.statistics

    def ops(self, function):
        return [op for _, ops in self.executors[function].graph for op in ops]

    def names(self, function):
        return [op.name for op in self.ops(function) if op.name]

    def guards(self, function):
        return [op.name for op in self.ops(function) if op.opcode in (Opcode.GUARD, Opcode.BRANCH)]


def execute(source, tier="jit", filename="<program>", budget=5_000_000, store=None, **settings):
    code = compile(textwrap.dedent(source), filename, "exec")
    machine = refvm.Machine(tier, budget=budget, settings=replace(EAGER, **settings), cache=store)
    with machine, contextlib.redirect_stdout(io.StringIO()) as out:
        machine.execute(code, {"__name__": "program"})
        executors = machine.tier.executors() if tier == "jit" else []
    return Run(out.getvalue(), machine, {e.traces.code.original.co_name: e for e in executors})


def traced(source, expected, **settings):
    """Check what `source` prints, on the plain tier and in traces, and that traces really ran."""
    plain, run = execute(source, "plain"), execute(source, **settings)
    assert plain.output.strip() == textwrap.dedent(expected).strip()
    assert run.output == plain.output
    assert run.machine.tier.compiled_instructions > 0
    assert run.machine.abstention is None
    return run
