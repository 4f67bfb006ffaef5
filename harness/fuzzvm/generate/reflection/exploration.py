"""Finds out which operands each operation accepts, by running it. This runs inside the build."""

import itertools
import re
import sys
import sysconfig
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from fuzzvm.generate.catalogue import objects
from fuzzvm.generate.catalogue.objects import UNUSED, Hook, Instance
from fuzzvm.generate.catalogue.operations import OPERANDS, OPERATIONS, QUESTIONS, Operation
from fuzzvm.generate.catalogue.values import CALLABLES, LITERALS, PLAIN, Value
from fuzzvm.generate.reflection import builtin_types
from fuzzvm.generate.reflection.builtin_types import Samples
from fuzzvm.generate.reflection.facts import Facts, Operand, Usage
from fuzzvm.generate.reflection.sandbox import Sandbox

_COMMON = "int", "float", "str", "list", "tuple", "dict", "type", "function"
_TELLING = *_COMMON, "bool", "NoneType", "Token", "range", "set", "generator", "list_iterator"
_FEW = 40  # kinds, or pairs of them; an operation that accepts more takes anything
_LARGE, _BULKY = 3000, 400  # an int, and the bytes of a result that has grown with it
_PARTNERS = (
    *(Value("2", "int"), Value("[1000, 1.5]", "list"), Value('{"a": 1000, 1: 1.5}', "dict")),
    *(Value("type(x)", "type"), Value("type(x).__base__", "type"), Value('"a b"', "str")),
)
# What a hook may have to give, each with a second answer, and whether a use spoils it.
_ANSWERS = (
    *(("1.5", "41", False), ("2", "1", False), ("True", "False", False), ('"a b"', '"b"', False)),
    *(("iter([1000, 1.5])", "iter([41])", True), ("Pause(())", "Pause((41,))", False)),
    *(("[1000, 1.5]", "[41]", False), ('b"a b"', 'b"b"', False), ("None", "None", False)),
)
_UNRECORDED = {"__getattribute__", "__getattr__", "__init__", "__setattr__", "__delattr__"}
_ATTRIBUTE = re.compile(r"(?<![\w.])x\.([a-z]\w+)")
_ENDINGS = {"__next__": StopIteration, "__getitem__": KeyError}


def explore() -> Facts:
    warnings.simplefilter("ignore")
    sys.unraisablehook = lambda _: None
    samples, bases = builtin_types.find_samples()
    special = builtin_types.special_names(samples) - _UNRECORDED - {"__aiter__", "__anext__"}
    usages, hooks = list[Usage](), dict[str, tuple[str, ...]]()
    written = [(each, None) for each in (*OPERATIONS, *QUESTIONS)]
    for operation, owner in (*written, *builtin_types.builtin_operations(samples)):
        if operation.form in hooks and owner is None and operation not in QUESTIONS:
            continue
        try:
            explorer = _Explorer(operation, samples)
        except SyntaxError:
            continue
        usages += explorer.on_builtin_values(owner)
        found = [*explorer.on_objects(special)] if owner is None else []
        names = [each.instance.hook.name for each in found if each.instance]
        names += _ATTRIBUTE.findall(operation.form)
        # An object with `__getitem__` alone could be iterated for ever.
        names += ["__iter__"] * ("__getitem__" in names or "__contains__" in names)
        hooks[operation.form] = tuple(
            n for n in dict.fromkeys(names) if n not in ("__next__", UNUSED.name)
        )
        usages += found
    sandbox = Sandbox()
    firsts = {kind: sandbox.value(each[0]) for kind, each in samples.items()}
    return Facts(
        samples,
        frozenset(kind for kind, each in firsts.items() if builtin_types.is_iterator(each)),
        frozenset(kind for kind, each in firsts.items() if builtin_types.can_subclass(each)),
        frozenset(kind for kind, each in firsts.items() if builtin_types.is_frozen(each)),
        bases,
        tuple(usages),
        hooks,
        builtin_types.find_writes(samples),
        bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    )


class _Explorer:
    """Tries one operation."""

    def __init__(self, operation: Operation, samples: Samples) -> None:
        self._operation, self._samples, self._sandbox = operation, samples, Sandbox()
        self._apply = self._sandbox.function(operation)

    def on_builtin_values(self, owner: str | None) -> list[Usage]:
        accepted = [*filter(None, map(self._with_some_values, self._kinds_to_try(owner)))]
        if self._operation.arity > 1 and len(accepted) > _FEW:
            # A callable may take only one kind, which is then the one that stands for it.
            calls = {e[0]: e for e in reversed(accepted) if e[0].expression in CALLABLES}.values()
            accepted = [each for each in accepted if _is_representative(each) or each in calls]
        if len({each[0].kind for each in accepted if each}) > _FEW + len(LITERALS):
            accepted = [each for each in accepted if each[0].kind in _TELLING]
        usages = [self._usage(each) for each in accepted]
        if not all(operand.takes_large for each in usages for operand in each.operands):
            # A probe may meet any other operand's value, so none of those may be large either.
            again = (self._with_some_values([v.kind for v in each], skip=1) for each in accepted)
            usages = [self._usage(each) for each in again if each]
        return usages

    def _kinds_to_try(self, owner: str | None) -> Iterator[tuple[str, ...]]:
        is_written = self._operation.family not in ("builtin function", "builtin method", "syntax")
        usual = [*LITERALS] if is_written or self._operation.arity == 1 else _COMMON
        everything = [*self._samples] if is_written else usual
        for first in [owner] if owner else everything:
            partners = dict.fromkeys(usual if first in usual else (*_COMMON[:5], "NoneType", first))
            if self._operation.arity < 3:
                yield from itertools.product([first], *[partners] * (self._operation.arity - 1))
            else:
                triples = ((first, y, z) for y in _COMMON for z in (y, first, "int"))
                yield from dict.fromkeys(triples)

    def _with_some_values(self, kinds: Sequence[str], skip: int = 0) -> tuple[Value, ...] | None:
        """Return plain values of these kinds that the operation accepts, the first if it can."""
        choices = [self._samples[kind][skip * (kind == "int") : PLAIN] for kind in kinds]
        for expressions in itertools.product(*choices):
            try:
                result = self._apply(*map(self._sandbox.value, expressions))
            except (TypeError, AttributeError) as error:
                if "argument" not in str(error) or "function" not in kinds:
                    return None  # no other value of these kinds will do
            except Exception:
                continue
            else:
                shows_address = isinstance(result, str) and " at 0x" in result
                return None if shows_address else tuple(map(Value, expressions, kinds))
        return None

    def _usage(self, values: Sequence[Value]) -> Usage:
        made = [self._sandbox.value(each.expression) for each in values]
        before = [*map(repr, made)]
        result = self._apply(*made)
        operands = tuple(
            Operand(
                value,
                is_used_up=builtin_types.is_iterator(each) or repr(each) != shown,
                takes_large=not (self._grows(values, {at}) or self._grows(values, range(3))),
            )
            for at, (value, each, shown) in enumerate(zip(values, made, before, strict=True))
        )
        return Usage(self._operation, operands, type(result).__name__)

    def _grows(self, values: Sequence[Value], slots: Sequence[int] | set[int]) -> bool:
        """Return whether the result is bulky once these operands are a large int."""
        large = _LARGE if len(slots) == 1 else _BULKY
        made = [
            large if at in slots else self._sandbox.value(e.expression)
            for at, e in enumerate(values)
        ]
        with suppress(Exception):
            result = self._apply(*made)
            return (len(result) if type(result) is range else sys.getsizeof(result)) > _BULKY and (
                isinstance(result, int | str | bytes | bytearray | list | tuple | range)
            )
        return False

    def on_objects(self, special: set[str]) -> Iterator[Usage]:
        """Yield a usage for each member that the operation uses on each of its operands."""
        for slot in range(self._operation.arity):
            partners = [each for each in _PARTNERS if slot == 0 or "(x)" not in each.expression]
            found: dict[Hook, Value] = {}
            for partner in partners[: None if self._operation.arity > 1 else 1]:
                for hook in self._recorded(slot, partner, special):
                    found.setdefault(hook, partner)
            called = {hook.name for hook in found if hook.arguments is not None}
            for hook, partner in found.items():
                if hook.arguments is not None or hook.name not in called:
                    usage = self._with_best_answer(slot, hook, [partner, *partners])
                    # Iterating by `__getitem__` is switched off, since it might never end.
                    yield from [usage] * bool(usage.result or hook.name != "__getitem__")
            if not found and slot == 0:
                plain = (self._on_object(0, Instance(UNUSED), each) for each in partners[::-1])
                yield from itertools.islice((each for each in plain if each.result), 1)

    def _recorded(self, slot: int, partner: Value, special: set[str]) -> list[Hook]:
        """Return what is asked of an object that has every member, and then of one with fewer."""
        asked: dict[Hook, None] = {}
        names = set(special)
        for _ in range(3):
            before = len(asked)
            self._sandbox.names[OPERANDS[slot]] = _recorder(names, asked)
            with suppress(Exception):
                self._apply(*self._operands(slot, partner))
            if len(asked) == before:
                break
            names.discard([*asked][before].name)
        return [*asked]

    def _operands(self, slot: int, partner: Value) -> list[Any]:
        names = OPERANDS[: self._operation.arity]
        return [
            self._sandbox.value(n if at == slot else partner.expression)
            for at, n in enumerate(names)
        ]

    def _with_best_answer(self, slot: int, hook: Hook, partners: list[Value]) -> Usage:
        """Return the usage with the first answer and partner that work, or else with the first."""
        tries = (
            self._on_object(slot, Instance(_answering(hook, *answers)), partner)
            for partner in partners[: None if self._operation.arity > 1 else 1]
            for answers in _ANSWERS[: 1 if hook.name in ("a", "__call__") else None]
        )
        first = next(tries)
        return first if first.result else next((each for each in tries if each.result), first)

    def _on_object(self, slot: int, instance: Instance, partner: Value) -> Usage:
        name, result = OPERANDS[slot], ""
        made = f"{name} = {objects.construction(name, instance)}"
        self._sandbox.run([*objects.definitions(name, instance), made])
        with suppress(Exception):
            value = self._apply(*self._operands(slot, partner))
            if not (isinstance(value, str) and " at 0x" in value):
                result = type(value).__name__
        is_mutable = partner.kind in ("list", "dict") and "=" in self._operation.form
        operands = (
            Operand(None if at == slot else partner, is_mutable and at == 0 != slot, False)
            for at in range(self._operation.arity)
        )
        return Usage(self._operation, tuple(operands), result, instance)


def _answering(hook: Hook, answer: str, other: str, is_used_up: bool) -> Hook:
    """Whatever takes the place of `__next__` has to stop the iteration, or it would never end."""
    other = "next(iter(()))" if hook.name == "__next__" else other
    return Hook(hook.name, hook.arguments, answer, other, is_used_up)


def _is_representative(values: tuple[Value, ...]) -> bool:
    """Return whether these kinds are alike, or an int beside another, or are all scalars."""
    first, second, *rest = (each.kind for each in values)
    is_alike = all(each == second for each in rest)
    is_scalar = {first, second} <= {"int", "float", "str"}
    return is_alike and (second in (first, "int", "type") or is_scalar)


def _recorder(names: set[str], asked: dict[Hook, None]) -> object:
    """Return an object that has each of these methods and an attribute `a`, and notes their use."""
    return type("Recorder", (_recording(frozenset(names)),), {"asked": asked})()


@cache
def _recording(names: frozenset[str]) -> type:
    def method(name: str) -> Callable[..., object]:
        def record(self: Any, /, *arguments: object, **options: object) -> object:
            self.asked[Hook(name, len(arguments) + len(options))] = None
            if name in _ENDINGS:
                raise _ENDINGS[name]
            return self

        return record

    def attribute(self: Any, *_: object) -> Any:
        self.asked[Hook("a")] = None
        return method("a").__get__(self)

    members: dict[str, Any] = {name: method(name) for name in sorted(names)}
    members["a"] = property(attribute, attribute, attribute)
    return type("Base", (), members)
