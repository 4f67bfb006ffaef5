"""Which operations the target specializes, and on which builtin types, found by warming each up.

Most pairs of an operation and a type take the generic path, on which no tier can go wrong. Drawing
a specialization first, and then a way to reach it, tries each about as often as the others.
"""

import dis
import random
import sys
import types
from collections import defaultdict
from functools import cache
from typing import Any, NamedTuple

from fuzzvm.generate.choices import Table
from fuzzvm.generate.operations import OPERATIONS, Operation
from fuzzvm.generate.printing import arity
from fuzzvm.generate.reflection import function_names, own_attribute_names, samples
from fuzzvm.generate.sandbox import Failed, Sandbox, Unfit, opcodes_of

_SUBJECTS: tuple[type, ...] = (
    *(int, float, str, list, tuple, dict, set, frozenset, bytes, range, bool, type(None), type),
    types.GeneratorType,
)
_WITH_METHODS: tuple[type, ...] = str, list, dict, int
_VALUES_TRIED = 4
_RUNS = 10 if sys.version_info < (3, 12) else 2


class FastPath(NamedTuple):
    operation: Operation
    types: tuple[type, ...]
    """Of the subject, and then of its partners."""


def draw(rng: random.Random, subject: type | None = None) -> FastPath | None:
    groups = _groups(subject)
    return _one_of(rng, rng.choice(groups)) if groups else None


def draw_to(rng: random.Random, specialization: str) -> FastPath | None:
    paths = _by_specialization().get(vars(dis)["_all_opmap"].get(specialization))
    return _one_of(rng, paths) if paths else None


@cache
def compiled_to(instruction: str) -> Table[Operation]:
    """The operations that hold this instruction, or the generic one that it specializes."""
    generic = dis.opmap.get(vars(dis)["deoptmap"].get(instruction, instruction))
    return OPERATIONS.only(lambda each: generic in opcodes_of(each.form))


def _one_of(rng: random.Random, paths: list[FastPath]) -> FastPath:
    """The operation comes first, or one that gets there with any type would crowd out the rest."""
    operation = rng.choice([*{path.operation: None for path in paths}])
    return rng.choice([path for path in paths if path.operation == operation])


@cache
def _groups(subject: type | None) -> list[list[FastPath]]:
    """By specialization. For a subject, without those that care nothing for its type."""
    if subject is None:
        return [*_by_specialization().values()]
    groups = [
        [path for path in paths if path.types[0] is subject]
        for paths in _by_specialization().values()
        if len({path.types[0] for path in paths}) < len(_SUBJECTS) // 2
    ]
    return [*filter(None, groups)]


@cache
def _by_specialization() -> dict[int, list[FastPath]]:
    sandbox = Sandbox()
    found = defaultdict[int, list[FastPath]](list)
    for path in _candidates():
        for opcode in _taken_by(sandbox, path):
            found[opcode].append(path)
    return dict(sorted(found.items()))


def _taken_by(sandbox: Sandbox, path: FastPath) -> set[int]:
    partners = [samples()[cls][0] for cls in path.types[1:]]
    for subject in samples()[path.types[0]][:_VALUES_TRIED]:
        try:
            return _specialized(sandbox.try_out(path.operation.form, [subject, *partners], _RUNS))
        except (Failed, Unfit) as failure:
            if not (failure.args and isinstance(failure.args[0], ValueError | LookupError)):
                break  # no other value of this type will do
    return set()


def _candidates() -> list[FastPath]:
    pairs = [(op, cls) for op in OPERATIONS if op.family != "syntax" for cls in _SUBJECTS]
    for cls in _WITH_METHODS:
        names = dict.fromkeys(name for name in own_attribute_names(cls) if name[0] != "_")
        forms = [f"x.{name}({arguments})" for name in names for arguments in ("", "y")]
        pairs += [(Operation("builtin_method", form), cls) for form in forms]
    for name in dict.fromkeys(name for name in function_names() if "." not in name):
        calls = [Operation("builtin", f"{name}({arguments})") for arguments in ("x", "x, y")]
        pairs += [(operation, cls) for operation in calls for cls in (int, str, list)]
    paths = []
    for operation, cls in pairs:
        count = arity(operation.form) - 1
        others = [cls, int, *[float] * (cls is int), *[slice] * (operation.family == "subscript")]
        for other in dict.fromkeys(others) if count > 0 else [cls]:
            paths.append(FastPath(operation, (cls, *[other] * count)))
    return paths


def _specialized(code: Any) -> set[int]:
    """In `co_code` every instruction has its generic form, and every cache is zero."""
    pairs = zip(code.co_code[::2], code._co_code_adaptive[::2], strict=True)
    return {now for generic, now in pairs if generic and now != generic}
