"""Gives whole programs to those who want them outside a campaign."""

import random
from weakref import WeakKeyDictionary

from fuzzvm.generate import printing
from fuzzvm.generate.case import COUNTING, Case, Timing
from fuzzvm.generate.programs import Programs, example
from fuzzvm.generate.reflection.survey import survey, timing_of
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT

_SURVEYED: WeakKeyDictionary[Runner, tuple[Programs, Timing]] = WeakKeyDictionary()


def _surveyed(runner: Runner) -> tuple[Programs, Timing]:
    if runner not in _SURVEYED:
        _SURVEYED[runner] = Programs(survey(runner)), timing_of(runner, JIT)
    return _SURVEYED[runner]


def _example(runner: Runner, seed: int, index: int) -> tuple[Case, Timing]:
    programs, timing = _surveyed(runner)
    return example(programs.cases(seed, index, index), index), timing


def source_of(runner: Runner, seed: int, index: int) -> str:
    """Return the example of this program, as an unguided campaign without seeds prints it."""
    return printing.program(*_example(runner, seed, index))


def vm_source_of(runner: Runner, seed: int, index: int) -> str:
    """Return that example without its ledger, since the VM abstains from counting references."""
    case, timing = _example(runner, seed, index)
    return printing.program(_without_ledger(case), timing)


def grown_source(runner: Runner, steps: int, seed: int) -> str:
    """Return one case of a chain of so many operations, for any implementation of Python."""
    programs, timing = _surveyed(runner)
    [case, *_] = programs.grower.cases(random.Random(seed), steps)
    return printing.program(_without_ledger(case), timing)


def _without_ledger(case: Case) -> Case:
    return case._replace(observers=case.observers - COUNTING)
