"""Follows a fault into the standard library, whose code the experiments do not see."""

from dataclasses import dataclass, replace

from fuzzvm.compare import Blame
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import encode
from fuzzvm.reduce import Reduction
from fuzzvm.reduce.packages import with_packages
from fuzzvm.reduce.same_failure import SameFailure
from fuzzvm.worker.protocol import Script

_WATCHING_SECONDS = 2.0


@dataclass(frozen=True)
class LibraryFault:
    modules: tuple[str, ...]
    """The program passes when their code is neither specialized nor traced."""
    callers: tuple[str, ...]
    """The other modules of the library through which the program gets to them."""


def fault_in_library(reduction: Reduction) -> LibraryFault | None:
    """Return where the best source needs the library's code to be optimized, if it does."""
    predicate, source = reduction.predicate, reduction.source
    is_optimized = predicate.divergence.blame in (Blame.SPECIALIZER, Blame.JIT)
    if not (isinstance(predicate, SameFailure) and is_optimized and "import" in source):
        return None
    stage, sides = predicate.stage, predicate.stage.comparison
    watching = stage.within(stage.seconds + _WATCHING_SECONDS)
    notes = watching.run(sides.reference.under(("library",)), source).notes
    files = {file: module for kind, module, file, _ in notes if kind == "hot"}

    def cures(*generic: str) -> bool:
        return not predicate.shows(stage.testing(sides.tested.under(("library", generic))), source)

    if not files or not cures(*files) or cures():  # the experiment itself may hide the bug
        return None
    modules = [module for file, module in files.items() if cures(file)] or [*files.values()]
    callers = {each for _, module, _, path in notes if module in modules for each in path}
    return LibraryFault(tuple(sorted(modules)), tuple(sorted(callers.difference(modules))))


def with_library_pasted(
    reduction: Reduction, given: Input, fault: LibraryFault
) -> Reduction | None:
    """Return a reduction of the best source with those modules in it, if the bug survives that."""
    stage, divergence = reduction.predicate.original_stage, reduction.predicate.divergence
    assert isinstance(stage.template, Script)
    best = replace(given, source=encode(reduction.source), args=(), module=None)
    reference, limits = stage.comparison.reference, stage.comparison.limits
    names = (*fault.modules, *fault.callers)
    texts = with_packages(reduction.parser, best, reference, limits, library=names)
    return Reduction.start(reduction.parser, divergence, ((text, stage) for text in texts))
