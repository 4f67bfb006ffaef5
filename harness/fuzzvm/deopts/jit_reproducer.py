"""A standalone script that shows a signal of the JIT on a stock build."""

from fuzzvm.deopts.jit_signals import JitSignal, Spot
from fuzzvm.deopts.kinds import SignalKind
from fuzzvm.deopts.steady import LEAST_ORPHANS, LEAST_REBUILT, SLOWDOWN

_FIND = """\
for at, code in enumerate(codes := [compile(SOURCE, "<program>", "exec")], 1):
    codes[at:at] = [const for const in code.co_consts if type(const) is type(code)]
code, site = [(c, i) for c in codes for i in dis.Bytecode(c) if i.opname == {name!r}][{ordinal}]
"""
_TICKING = '"__tick__": functools.partial(tick)'  # through C, so that no trace enters it
_LEAVES = """\
import ctypes, dis, functools

SOURCE = {source}
{find}\
units = (ctypes.c_uint16 * 2).from_address(id(code) + type(code).__basicsize__ + site.offset)
counters = []
def tick(line):  # makes the instruction generic: only tier 1 counts its counter down
    if line == {loop}:
        if len(counters) == {since}:
            units[:] = units[0] & 0xFF00 | site.opcode, 0xFFF0
        counters.append(units[1] >> {bits})

exec(codes[0], {{{names}}})
assert (n := counters[{since}] - counters[{until}]) < {count} / 2, (n, "of {count} leave the trace")
"""
_CHURNS = """\
import _opcode, dis, functools

SOURCE = {source}
{find}\
executors = set()
def tick(line):
    if code._co_code_adaptive[site.start_offset] == dis.opmap["ENTER_EXECUTOR"]:
        executors.add(_opcode.get_executor(code, site.start_offset))

exec(codes[0], {{{names}}})
assert len(executors) < {rebuilt}, (len(executors), "executors for one loop")
"""
_LEAKS = """\
import gc

SOURCE = {source}
def executors_after_a_run():
    exec(SOURCE, {{{names}}})
    gc.collect()
    return sum(type(each).__name__ == "uop_executor" for each in gc.get_objects())

counts = [executors_after_a_run() for _ in range(3)]
assert counts[2] - counts[1] < {orphans}, counts
"""
_IS_SLOW = """\
import os, subprocess, sys

SOURCE = {source}
def seconds(jit):
    timed = f'''import time; started = time.process_time()
exec({{SOURCE!r}}, {{{{{names}}}}})
print(); print(time.process_time() - started)'''
    env = os.environ | {{"PYTHON_JIT": jit}}
    return float(subprocess.check_output([sys.executable, "-c", timed], env=env).split()[-1])

off, on = (min(seconds(jit) for _ in range(3)) for jit in "01")
assert on < {slowdown} * off, (on, off)
"""
_TEMPLATES = {
    SignalKind.STUCK: _LEAVES,
    SignalKind.NEEDLESS: _LEAVES,
    SignalKind.CHURN: _CHURNS,
    SignalKind.LEAK: _LEAKS,
    SignalKind.SLOW: _IS_SLOW,
}


def script_for(signal: JitSignal, source: str, names: list[str], backoff_bits: int) -> str:
    """Return the script. `source` is the program as a literal, and `names` fill its globals."""
    spot = signal.spot or Spot("", 0, "", 0, 0)
    text = _TEMPLATES[signal.kind].format(
        source=source,
        find=_FIND.format(name=spot.instruction, ordinal=spot.ordinal),
        names=", ".join([*names, *[_TICKING] * bool(signal.spot)]),
        loop=spot.loop,
        since=spot.since,
        until=spot.since + signal.count,
        count=signal.count,
        bits=backoff_bits,
        rebuilt=LEAST_REBUILT,
        orphans=LEAST_ORPHANS,
        slowdown=SLOWDOWN - 1,
    )
    return f"# Expected of SOURCE: {signal.divergence.difference.expected}.\n{text}"
