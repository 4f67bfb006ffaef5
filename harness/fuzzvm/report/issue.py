"""A report under the headings of CPython's bug templates, for a person to read and file."""

import platform
import shlex
from collections.abc import Iterator
from dataclasses import replace

from fuzzvm.causes import Cause
from fuzzvm.causes.evidence import Evidence
from fuzzvm.causes.regions import Region
from fuzzvm.causes.titles import title_of
from fuzzvm.compare import Blame, Divergence, Kind
from fuzzvm.inputs import header
from fuzzvm.reduce import Reproducer
from fuzzvm.reduce.reproducer import RUNS
from fuzzvm.report import experiments, needs, traces
from fuzzvm.report.findings import layer_of, symptom_in_layer
from fuzzvm.report.markup import fenced, prose, quoted
from fuzzvm.report.sites import history_lines
from fuzzvm.report.text import resemblance
from fuzzvm.targets import Target
from fuzzvm.targets.engines import tier_of

_GROUNDS = {
    Blame.RUNTIME: "It fails with nothing specialized, and passes when the type attribute cache "
    "is cleared before each instruction.",
    Blame.SPECIALIZER: "It fails with the JIT off, and passes when nothing is specialized.",
    Blame.JIT: "It fails only with the JIT on.",
    Blame.NONE: "No tier is to blame: it does not take specialization or the JIT.",
    Blame.VM: "This is a defect of fuzzvm. Do not file it against CPython.",
}


def as_markdown(
    target: Target,
    divergence: Divergence,
    cause: Cause,
    reproducer: Reproducer,
    region: Region | None = None,
) -> str:
    return "\n\n".join(_paragraphs(target, divergence, cause, reproducer, region)) + "\n"


def of_breakage(target: Target, divergence: Divergence, source: str) -> str:
    """Return the report of an engine that a patch has broken, on which no experiment can run."""
    difference = divergence.difference
    reproducer = Reproducer(source, difference.expected, difference.actual)
    return as_markdown(target, divergence, Cause(""), reproducer)


def _paragraphs(
    target: Target,
    divergence: Divergence,
    cause: Cause,
    reproducer: Reproducer,
    region: Region | None,
) -> Iterator[str]:
    crash, blame = divergence.kind is Kind.CRASH, divergence.blame
    names = ", ".join(map(quoted, cause.evidence.fault))
    title = symptom_in_layer(divergence.kind, blame, divergence.reference)
    if region:
        title = f"In {layer_of(blame, divergence.reference)}, {prose(title_of(region))}"
    yield f"# {title}" + f" ({names})" * bool(names)
    yield "## Crash report" if crash else "## Bug report"
    yield "### What happened?" if crash else "### Bug description:"
    yield fenced(reproducer.text, "python")
    run = command(divergence.kind, blame, divergence.tested, reproducer.text)
    yield fenced(f"$ {run}", "console")
    yield f"**Expected:** {quoted(reproducer.expected)}"
    yield f"**Actual:** {quoted(reproducer.actual)}"
    if reproducer.failures is not None:
        yield f"It fails in {reproducer.failures} of {RUNS} runs."
    grounds = _GROUNDS[blame] if blame is Blame.VM or not divergence.signal else ""
    grounds = "" if tier_of(divergence.reference) != divergence.reference else grounds
    yield f"**Blame:** `{blame}`. {grounds}".rstrip()
    if cause.resembles:
        yield f"**Nearest known bug:** {quoted(resemblance(cause.resembles, cause.differs))}"
    yield from needs.as_markdown(region)
    yield from _evidence(cause.evidence)
    if blame is not Blame.NONE:
        yield from _histories(cause, reproducer, blame)
    yield "### CPython versions tested on:"
    yield target.release
    yield from map(_sentence, experiments.releases(cause.evidence.releases))
    yield "### Operating systems tested on:"
    yield platform.system().replace("Darwin", "macOS")
    yield "### Output from running 'python -VV' on the command line:"
    yield target.banner


def command(kind: str, blame: str, engine: str, reproducer: str) -> str:
    """How to see the reproducer fail."""
    if blame == Blame.VM and kind != Kind.DEOPT:
        return f"fuzzvm run --engine {shlex.quote(engine)} repro.py"
    found = header.parse(reproducer, "repro.py") or header.Header()
    settings = (f"{name}={shlex.quote(value)}" for name, value in found.env.items())
    if found.stress and len(found.env) == 1:  # no variable lowers this target's thresholds
        return "fuzzvm run --engine jit repro.py"
    options = (shlex.quote(f"-X{option}") for option in found.options)
    return " ".join([*settings, "python", *options, "repro.py"])


def _evidence(evidence: Evidence) -> Iterator[str]:
    if results := [f"- {_sentence(each)}" for each in experiments.results(evidence)]:
        yield "**Experiments** on the reduced script:"
        yield "\n".join(results)
    if pair := evidence.traces:
        yield "**Traces:**"
        yield fenced("\n".join(traces.side_by_side(pair, evidence.micro_ops)), "diff")
    if evidence.crash:
        for heading, text in experiments.crash_details(evidence.crash).items():
            yield f"**{heading}:**"
            yield fenced(text)


def _sentence(sentence: experiments.Sentence) -> str:
    return experiments.spelled(sentence, quoted)


def _histories(cause: Cause, reproducer: Reproducer, blame: Blame) -> Iterator[str]:
    yield "**Site history**, with the JIT off:"
    if cause.histories:
        yield "The script passes when these are kept from specializing."
    for site in reproducer.sites:
        heading = f"line {site.place.line}, {site.place.instruction} in {site.place.function}"
        # The VM's own history means nothing to CPython's developers.
        lines = history_lines(site if blame is Blame.VM else replace(site, vm=None))
        yield fenced("\n".join([heading, *(f"  {line}" for line in lines)]))
    if not reproducer.sites:
        for line, history in cause.histories.items():
            yield fenced("\n".join([line, *(f"  specialize to {name}" for name in history)]))
        if not cause.histories:
            yield "No single site has been shown to be at fault."
