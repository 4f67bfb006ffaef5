"""A standalone script that shows a deopt signal in CPython's own counters."""

from pathlib import Path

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

_TEMPLATE = """\
# {summary}
import dis

SOURCE = {source}
program = compile(SOURCE, "<program>", "exec")
states = []  # of that site, as (instruction, counter), each time that it is seen to have changed


def sites(code):
    for each in dis.get_instructions(code):
        if each.opname == {instruction!r} and each.positions.lineno == {line}:
            yield code, each.offset
    for const in code.co_consts:
        if type(const) is type(code):
            yield from sites(const)


def observe(value=None, site=[*sites(program)][{ordinal}]):
    code, at = site
    units = code._co_code_adaptive
    state = dis._all_opname[units[at]], (units[at + 2] | units[at + 3] << 8) >> {bits}
    if state not in states[-1:]:
        states.append(state)


observe()
try:
    exec(program, {namespace})
except (Exception, SystemExit):
    pass
observe()
assert states {relation} {states}, states
"""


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

    namespace = '{"__name__": "__main__"}'
    if isinstance(subject, Program):
        source = subject.source
        namespace = f'{{"__name__": "__main__", "observe": observe, "WARMUP": {subject.warmup}}}'
    else:
        source = decode(subject.source or Path(subject.path).read_bytes())
    # The VM's states are the prediction, and where it agrees with CPython they are the symptom.
    states = [(state.instruction, state.value) for _, state in site.vm.timeline]
    text = _TEMPLATE.format(
        summary=f"In SOURCE, {signal}.",
        source=_literal(source),
        instruction=site.place.instruction,
        line=site.place.line,
        ordinal=site.place.ordinal,
        bits=Profile.read(warm.profile).backoff_bits,
        namespace=namespace,
        relation="==" if predicted else "!=",
        states=[state for at, state in enumerate(states) if state not in states[at - 1 : at]],
    )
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
    return all(b"\nAssertionError: [(" in outcome.stderr for outcome in outcomes)
