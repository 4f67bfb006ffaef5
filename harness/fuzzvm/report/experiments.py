"""The result of each experiment in words, for any format to mark up."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from fuzzvm.causes.evidence import PROMOTED, Crash, Evidence, Site
from fuzzvm.inputs.header import version_of

_CHANGES = {
    "class": "a change to a class",
    "module": "a change to a module's attribute",
    "namespace": "a change to a global or a builtin",
    "globals": "a call in another namespace",
    "callee-globals": "a call of a function that has another namespace",
}
_CIRCUMSTANCES = {
    "collector": "the collector's callbacks or thresholds",
    "custom-mro": "a class with an MRO of its own making",
    "finalizer": "a finalizer",
    "no-memory": "a failed allocation",
    "private-builtins": "a private copy of the builtins",
    "replaced-code": "a function whose code was replaced before it was warm, or while it ran",
    "tracing": "tracing or monitoring",
}
_SYMPTOMS = {
    "leak": "It is a leak: the reference gives the same answer if nothing is ever freed.",
    "missed-handler": "An exception that hot code raises escapes its handler.",
    "stale-position": "A frame's position is out of date: it passes with all code on one line.",
    "finalizes": "A finalizer runs inside that instruction.",
    "every-tier": "It fails with nothing specialized, and passes on the baseline.",
}


@dataclass(frozen=True)
class Code:
    """Text from a program or a target, which must never be taken for markup."""

    text: str


Sentence = tuple[str | Code, ...]
"""The plain strings are our own words."""


def spelled(sentence: Sentence, code: Callable[[str], str]) -> str:
    return "".join(code(part.text) if isinstance(part, Code) else part for part in sentence)


def results(evidence: Evidence) -> Iterator[Sentence]:
    """An experiment that showed nothing has no sentence."""
    if evidence.library:
        yield "The fault is in the standard library's code, in ", *_names(evidence.library), "."
    if evidence.fault == (PROMOTED,):
        yield ("The experiments point at a global that the optimizer takes for a constant.",)
    elif evidence.fault:
        yield "The experiments point at ", *_names(evidence.fault), "."
    if evidence.suspects and not evidence.fault:
        yield "No single cure was found. Its hot code has ", *_names(evidence.suspects), "."
    for site in dict.fromkeys(evidence.sites):
        yield "It passes when ", *_site(site), " is kept generic."
    if evidence.guard:
        yield (
            "There the fast path is taken where it should miss, so a guard seems to be lacking.",
        )
    if evidence.starts_at_entry:
        yield ("It takes a trace that starts at a function's entry, and none of a loop.",)
    if evidence.needs_optimizer is not None:
        outcome = "passes" if evidence.needs_optimizer else "still fails"
        yield f"It {outcome} with the trace optimizer off (", Code("PYTHON_UOPS_OPTIMIZE=0"), ")."
    for site in dict.fromkeys(evidence.hidden):
        yield "It passes when the value of ", *_site(site), " is hidden from the optimizer."
    if evidence.micro_ops:
        yield (
            "Every cured trace has ",
            *_names(evidence.micro_ops),
            ", which the failing one has lost.",
        )
    if evidence.changes:
        yield "Once the code is warm, it makes ", *_listed(map(_change, evidence.changes)), "."
    if evidence.circumstances:
        yield "It involves ", *_listed(map(_circumstance, evidence.circumstances)), "."
    if evidence.raises:
        yield "Unspecialized, that code raises ", *_names(evidence.raises), "."
    if evidence.also_shown_by:
        yield "Other operations show it too: ", *_names(evidence.also_shown_by), "."
    if evidence.symptom:
        yield _symptom(evidence.symptom)
    for reason in evidence.unproved:
        yield "The result of one experiment is unknown: ", Code(reason), "."


def releases(affected: Mapping[str, bool]) -> Iterator[Sentence]:
    """A pass is not called a fix: the reproducer may only be too gentle for that release."""
    names = sorted(affected, key=lambda name: (version_of(name) or (), name))
    if failing := [name for name in names if affected[name]]:
        yield "Affected: ", *_names(failing), "."
    if passing := [name for name in names if not affected[name]]:
        yield "The reproducer passes on ", *_names(passing), "."


def crash_details(crash: Crash) -> dict[str, str]:
    """Text from the target, by heading."""
    frames = "\n".join(f"#{depth:<3}{frame}" for depth, frame in enumerate(crash.frames))
    details = {
        "Assertion or fatal error": crash.assertion,
        "C backtrace": frames,
        "Sanitizer report": crash.sanitizer_report,
        "Configure flags": crash.configure,
        "Commit": crash.commit,
    }
    return {heading: text for heading, text in details.items() if text}


def _site(site: Site) -> Sentence:
    return Code(site.text), " (", Code(site.instruction), ")"


def _change(name: str) -> Sentence:
    if name == "__init__":
        return "a second call of ", Code(name)
    return (_CHANGES[name],) if name in _CHANGES else ("a change to ", Code(name))


def _circumstance(name: str) -> Sentence:
    return (_CIRCUMSTANCES.get(name) or Code(name),)


def _symptom(symptom: str) -> Sentence:
    match symptom.partition(":"):
        case "gives", _, error:
            return "What hot code raises becomes ", Code(error), "."
        case "says", _, words:
            return "The right and the wrong outcome part at the words ", Code(words), "."
    return (
        (_SYMPTOMS[symptom],) if symptom in _SYMPTOMS else ("The symptom is ", Code(symptom), ".")
    )


def _names(names: Iterable[str]) -> Sentence:
    return _listed((Code(name),) for name in names)


def _listed(items: Iterable[Sentence]) -> Sentence:
    *rest, last = items
    parts = [part for item in rest for part in (*item, ", ")]
    return (*parts[:-1], " and ", *last) if rest else last
