"""A standalone script that shows a deopt signal in CPython's own counters."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from textwrap import indent

from fuzzvm.compare import Kind
from fuzzvm.deopts.comparison import compare
from fuzzvm.deopts.jit_reproducer import script_for
from fuzzvm.deopts.jit_signals import JitSignal
from fuzzvm.deopts.kinds import SignalKind
from fuzzvm.deopts.records import Signal, SiteOnEngine
from fuzzvm.deopts.report import AnySignal
from fuzzvm.inputs import header
from fuzzvm.inputs.source import decode, encode
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import STOCK, WARM
from fuzzvm.worker.protocol import Limits, Outcome, Program, Sampling, Script
from fuzzvm.worker.protocol.profiles import Profile

_HEAD = """\
# In SOURCE, {signal}.
import dis

SOURCE = {source}
for at, code in enumerate(codes := [compile(SOURCE, "<program>", "exec")], 1):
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
_OBSERVE_LOOP = """\
import _opcode, gc
def observe(value=None, seen=[0]):  # how many executors the loop has had, in turn
    has_one = code._co_code_adaptive[site.start_offset] == dis.opmap["ENTER_EXECUTOR"]
    found = [_opcode.get_executor(code, site.start_offset)] if has_one else []
    for one in found:
        sides = {each for each in gc.get_referents(one) if type(each) is type(one)} - {*found}
        found += [each for each in sides if "_COLD" not in each[0][0]]
    seen += [len(found)] * (len(found) != seen[-1])
    return seen

"""
_APPENDED = """\
# {signal}.
{source}

import {modules}
sites = [each for each in dis.Bytecode({code}, adaptive=True) if each.opname == {name!r}]
counters = [int.from_bytes(each.cache_info[0][2], "little") >> {bits} for each in sites]
assert counters != [{counter}], counters
"""
_EXEC = 'exec(codes[0], {{"__name__": "__main__"{names}}})\n'
_IGNORE_ERRORS = "try:\n    {}except (Exception, SystemExit):\n    pass\n"


def reproducer(
    runner: Runner, subject: Program | Script, signal: AnySignal, limits: Limits
) -> str | None:
    """Return a script that fails for as long as CPython behaves as it does now, if there is one."""
    target = runner.target
    switches = runner.abilities.stock_switches(signal.divergence.tested)
    env, options = dict(target.env + switches), target.options
    facts = header.Header(
        blame=signal.blame, kind=Kind.DEOPT, target=target.release, env=env, options=options
    )
    if isinstance(signal, JitSignal):
        forms: Iterable[str] = [_of_the_jit(runner, subject, signal)]
    else:
        forms = _of_a_site(runner, subject, signal, limits)
    for text in (header.attach(facts, form) for form in forms):
        script = runner.alone("repro.py", encode(text))
        outcomes = (runner.run(STOCK, script, limits, switches=switches) for _ in range(2))
        if all(re.search(rb"\nAssertionError: [\[(]", outcome.stderr) for outcome in outcomes):
            return text
    return None


def _of_the_jit(runner: Runner, subject: Program | Script, signal: JitSignal) -> str:
    source = signal.spot.source if signal.spot else _source_of(subject)
    names = ['"__name__": "__main__"']
    if isinstance(subject, Program):
        given = {"WARMUP": subject.warmup, "observe": "type"}
        names += [f'"{name}": {value}' for name, value in given.items() if name in source]
    profile = runner.run(WARM, Program("", 0), Limits(), sampling=Sampling.SPARSE).profile
    return script_for(signal, _literal(source), names, Profile.read(profile or ()).backoff_bits)


def _source_of(subject: Program | Script) -> str:
    if isinstance(subject, Program):
        return subject.source
    return decode(subject.source or Path(subject.path).read_bytes())


def _of_a_site(
    runner: Runner, subject: Program | Script, signal: Signal, limits: Limits
) -> Iterator[str]:
    """Yield scripts that assert on a site's counter, the most readable first."""
    divergence = signal.divergence
    warm, other = (
        runner.run(engine, subject, limits, sampling=Sampling.SPARSE)
        for engine in (divergence.tested, divergence.reference)
    )
    predicted = signal.kind not in (SignalKind.UNSOUND, SignalKind.STORM)
    model = signal.baseline or _in_the_vm(signal, warm, other, agreed=not predicted)
    if model is None or warm.profile is None:
        return

    source, names = _source_of(subject), ""
    if isinstance(subject, Program):
        names = f', "WARMUP": {subject.warmup}' * ("WARMUP" in source)
    observes = isinstance(subject, Program) and "observe" in source
    run = _EXEC.format(names=names + ', "observe": observe' * observes)
    if warm.exception or warm.status or "exit" in source.lower():
        run = _IGNORE_ERRORS.format(run)
    bits = Profile.read(warm.profile).backoff_bits
    read = _READ.format(bits=bits)

    # The model's states are the prediction, and where it agrees with CPython they are the symptom.
    states = [(state.instruction, state.value) for _, state in model.timeline]
    relation, place = "==" if predicted else "!=", signal.site.place
    if not (predicted or observes or names or warm.exception):
        is_module = place.function == "<module>"
        yield _APPENDED.format(
            signal=str(signal).replace(f" on line {place.line}", ""),
            source=source.strip(),
            modules="dis, sys" if is_module else "dis",
            code="sys._getframe().f_code" if is_module else place.function,
            name=states[-1][0],
            bits=bits,
            counter=states[-1][1],
        )
    text = _HEAD.format(
        signal=signal,
        source=_literal(source),
        place=(place.instruction, place.line),
        ordinal=place.ordinal,
    )
    if signal.site.is_loop:
        claim = f"0 < max(observe()) <= {model.executors}"
        if signal.site.cpython.invalidations > model.invalidations:
            claim = f"observe()[1:].count(0) <= {model.invalidations}"
        text += f"{_OBSERVE_LOOP}{run}assert {claim}, observe()\n"
    elif observes:
        changes = [state for at, state in enumerate(states) if state not in states[at - 1 : at]]
        text += _OBSERVE.format(read=indent(read, "    "))
        text += f"{run}assert observe() {relation} {changes}, observe()\n"
    else:
        text += f"{run}{read}assert state {relation} {states[-1]}, state\n"
    yield text


def _in_the_vm(
    signal: Signal, warm: Outcome, quick: Outcome, *, agreed: bool
) -> SiteOnEngine | None:
    sites = compare(warm, quick, every_site=True).sites
    alike = (each for each in sites if each.place == signal.site.place and each.agreed == agreed)
    return next((site.vm for site in alike), None)


def _literal(source: str) -> str:
    escaped = source.replace("\\", "\\\\").replace("'''", "\\'\\'\\'")
    return f"'''\\\n{escaped.rstrip()}\n'''"
