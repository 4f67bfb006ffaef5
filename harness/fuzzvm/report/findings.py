"""What every format says of a stored finding: its title, and what makes others its relatives."""

from fuzzvm.campaign import StoredFinding
from fuzzvm.causes.evidence import PROMOTED
from fuzzvm.causes.titles import change_of, title_of
from fuzzvm.compare import Kind
from fuzzvm.deopts import kind_of
from fuzzvm.targets.engines import BASELINE

_LAYERS = {
    "runtime": "the type attribute cache",
    "specializer": "the specializing interpreter",
    "jit": "the JIT",
    "vm": "fuzzvm's own VM",
    "none": "every tier",
}
_SYMPTOMS: dict[str, str] = {
    Kind.RESULT: "Wrong result",
    Kind.EXCEPTION: "Wrong exception",
    Kind.CRASH: "Crash",
    Kind.HANG: "Hang",
    Kind.DEOPT: "Unexpected deoptimization behaviour",
}


def layer_of(blame: str, reference: str) -> str:
    return "every tier" if reference == BASELINE else _LAYERS.get(blame, "an unknown layer")


def symptom_in_layer(kind: str, blame: str, reference: str) -> str:
    return f"{_SYMPTOMS.get(kind, 'Difference')} in {layer_of(blame, reference)}"


def title(finding: StoredFinding) -> str:
    """Return a sentence on what goes wrong, with code in backticks."""
    if finding.title:
        return finding.title
    if signal := signal_of(finding):
        return signal + "".join(f", at {_code(name)}" for name in signal_places(finding))
    return symptom_in_layer(finding.kind, finding.blame, finding.reference) + _at_fault(finding)


def signal_of(finding: StoredFinding) -> str | None:
    """Return the kind of a deopt finding, in words."""
    kind = kind_of(finding.signature) if finding.kind == Kind.DEOPT else None
    return kind.meaning.title if kind else None


def signal_places(finding: StoredFinding) -> list[str]:
    """Return the instructions and micro-ops in its signature, which CPython spells in capitals."""
    return [each for each in finding.signature.split() if each.isupper()]


def kinship(finding: StoredFinding) -> str | None:
    """Return what the finding has in common with its relatives, if it can have any."""
    if finding.kind == Kind.DEOPT:
        return signal_of(finding)
    layer = layer_of(finding.blame, finding.reference)
    if change := next(filter(None, map(change_of, finding.regions)), None):
        return f"in {layer}, after {change}"
    return f"in {layer}{fault}" if (fault := _at_fault(finding)) else None


def other_titles(finding: StoredFinding) -> list[str]:
    """Return the sentences of the further regions whose cases have turned out to show it."""
    titles = dict.fromkeys(map(title_of, finding.regions))
    return [each for each in titles if each != finding.title]


def _at_fault(finding: StoredFinding) -> str:
    fault = finding.evidence.fault if finding.evidence else ()
    names = ("a promoted global" if each == PROMOTED else _code(each) for each in fault)
    return f", at {' and '.join(names)}" * bool(fault)


def _code(name: str) -> str:
    return "`{}`".format(name.replace("`", "'"))
