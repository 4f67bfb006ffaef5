"""A standalone script that shows a deopt signal in CPython's own counters."""

import re
from pathlib import Path
from textwrap import indent

from fuzzvm.compare import Kind
from fuzzvm.compare.deopts.comparison import compare
from fuzzvm.compare.deopts.records import Signal, SignalKind
from fuzzvm.inputs import header
from fuzzvm.inputs.source import decode, encode
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import QUICK, WARM
from fuzzvm.targets.runner import STOCK
from fuzzvm.worker.protocol import Limits, Program, Sampling, Script
from fuzzvm.worker.protocol.profiles import Profile

_HEAD = """\
# In SOURCE, {signal}.
import dis

SOURCE = {source}
codes = [compile(SOURCE, "<program>", "exec")]
for at, code in enumerate(codes, 1):
    codes[at:at] = [const for const in code.co_consts if type(const) is type(code)]
sites = [(code, each) for code in codes for each in dis.get_instructions(code)]
code, site = [(c, i) for c, i in sites if (i.opname, i.positions.lineno) == {place}][{ordinal}]

"""
_READ = """\
op, _, low, high = code._co_code_adaptive[site.offset :][:4]
state = dis._all_opname[op], (low | high << 8) >> {bits}  # the instruction and its counter
"""
_OBSERVE = """\
def observe(value=None, states=[]):
{read}\
    states += [state] * (state not in states[-1:])
    return states

observe()
"""
_EXEC = 'exec(codes[0], {{"__name__": "__main__"{names}}})\n'
_IGNORE_ERRORS = "try:\n    {}except (Exception, SystemExit):\n    pass\n"


def deopt_reproducer(
    runner: Runner, subject: Program | Script, signal: Signal, limits: Limits
) -> str | None:
    """A script that fails for as long as the site behaves as it does now, if one can be made."""
    warm, quick = (runner.run(e, subject, limits, sampling=Sampling.SPARSE) for e in (WARM, QUICK))
    sites = compare(warm, quick, every_site=True).sites
    site = next((each for each in sites if each.place == signal.site.place), None)
    if site is None or site.vm is None or warm.profile is None:
        return None
    predicted = signal.kind is SignalKind.MISPREDICTED
    if site.agreed == predicted:
        return None

    names = ""
    if isinstance(subject, Program):
        source = subject.source
        names = f', "WARMUP": {subject.warmup}' * ("WARMUP" in source)
    else:
        source = decode(subject.source or Path(subject.path).read_bytes())
    observes = isinstance(subject, Program) and "observe" in source
    run = _EXEC.format(names=names + ', "observe": observe' * observes)
    if warm.exception or warm.status or "exit" in source.lower():
        run = _IGNORE_ERRORS.format(run)
    read = _READ.format(bits=Profile.read(warm.profile).backoff_bits)

    # The VM's states are the prediction, and where it agrees with CPython they are the symptom.
    states = [(state.instruction, state.value) for _, state in site.vm.timeline]
    relation, place = "==" if predicted else "!=", site.place
    text = _HEAD.format(
        signal=signal,
        source=_literal(source),
        place=(place.instruction, place.line),
        ordinal=place.ordinal,
    )
    if observes:
        changes = [state for at, state in enumerate(states) if state not in states[at - 1 : at]]
        text += _OBSERVE.format(read=indent(read, "    "))
        text += f"{run}assert observe() {relation} {changes}, observe()\n"
    else:
        text += f"{run}{read}assert state {relation} {states[-1]}, state\n"
    target = runner.target
    text = header.attach(
        header.Header(
            blame=signal.blame,
            kind=Kind.DEOPT,
            target=target.release,
            env=dict(target.env),
            options=target.options,
        ),
        text,
    )
    return text if _fails_its_assertion(runner, text, limits) else None


def _literal(source: str) -> str:
    escaped = source.replace("\\", "\\\\").replace("'''", "\\'\\'\\'")
    return f"'''\\\n{escaped.rstrip()}\n'''"


def _fails_its_assertion(runner: Runner, text: str, limits: Limits) -> bool:
    outcomes = (runner.run(STOCK, runner.alone("repro.py", encode(text)), limits) for _ in range(2))
    return all(re.search(rb"\nAssertionError: \[?\(", outcome.stderr) for outcome in outcomes)
