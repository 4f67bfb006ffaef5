"""Runs a program's statements while it grows, and refuses those that no program may hold.

This runs in the target, confined: see `in_target`. Forms are compiled once each, as functions
of their operands, so trying a statement costs a few microseconds.
"""

import builtins
import re
import signal
import types
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import count, cycle, repeat
from typing import Any

from fuzzvm.generate import library
from fuzzvm.generate.inspection import (
    CONTAINERS,
    PLAIN,
    builtin_type,
    is_builtin,
    is_shared,
    items,
    members,
    mro,
    size,
    summary,
)
from fuzzvm.generate.printing import arity, indented, is_expression, lines, text
from fuzzvm.generate.tree import ASSIGN, BRANCH, CATCH, FRESH, GROUP, LOG, Block, Node
from fuzzvm.generate.values import LITERALS
from fuzzvm.worker.adaptive import nested
from fuzzvm.worker.instrument import keep_generic

_MAX_BITS, _MAX_LENGTH, _MAX_PARTS = 1200, 120, 200
_TICK_SECONDS, _MAX_TICKS = 0.002, 3
# The interpreter's own state, and iterators that C code would consume for ever.
_REFUSED_TYPES = types.FrameType, types.TracebackType, count, cycle, repeat, type(iter(int, 1))
_ALWAYS_FIT = frozenset(map(id, (type(None), bool, float, complex)))
_NEVER_RESIZED = frozenset(map(id, (*PLAIN, tuple, type, range, types.FunctionType)))
_CONSTANTS = {text: eval(text) for cls in PLAIN for text in LITERALS[cls]}


class Unfit(BaseException):
    """The statement is too costly, or its result depends on something that tiers may differ in.

    It is no `Exception`, so that the program's own handlers let it through.
    """


class Spoilt(Unfit):
    """And it has changed values that further statements would use."""


class Failed(Exception):
    """The statement has raised an error that a program can catch, or there is none to try."""


class _Watchdog:
    """Ends a statement that runs on. It counts signals, which one long pause cannot pile up."""

    ticks: int | None = None

    def start(self) -> None:
        signal.signal(signal.SIGVTALRM, self._tick)
        signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_SECONDS, _TICK_SECONDS)

    def _tick(self, *_: object) -> None:
        if self.ticks is not None:
            self.ticks += 1
            if self.ticks >= _MAX_TICKS:
                raise Unfit


WATCHDOG = _Watchdog()


def call(function: Callable[..., Any], *arguments: object) -> Any:
    """Run code of a program's. Raise nothing but `Failed` and `Unfit`."""
    try:
        WATCHDOG.ticks = 0
        return function(*arguments)
    except (MemoryError, RecursionError, Warning):
        raise Unfit from None
    except Exception as error:
        raise Failed(error.with_traceback(None)) from None
    finally:
        WATCHDOG.ticks = None


class Sandbox:
    """The variables of one program. The round's are globals here too, as no two share a name."""

    def __init__(self) -> None:
        private = types.ModuleType("builtins")
        vars(private).update(vars(builtins))
        self.names: dict[str, Any] = {
            "__name__": "__main__",
            "__builtins__": vars(private),
            "builtins": private,
            "log": [],
        }
        self.names["hot"] = types.FunctionType(_function("x", 1)[0], self.names)
        self.resized: list[object] = []
        """The operands whose length a statement has changed."""
        self.has_failed = False
        """Whether an error ended the round when it last ran."""
        self._fresh: dict[str, Node] = {}

    def define(self, statement: Node) -> None:
        """Run a statement of the setup."""
        if statement.form == FRESH:
            self._fresh[statement.name] = statement.operands[0]
        if statement.form.endswith(":"):
            self._execute(*_compiled("\n".join(lines(statement)), "exec"))
        else:
            self.run(statement)
            if statement.form != FRESH and _has_key_by_address(self.names.get(statement.name)):
                raise Unfit

    def value(self, expression: Node, *, checked: bool = True) -> Any:
        """Unchecked, it may be anything, such as the globals on the way to a change."""
        form, operands, _, _, _ = expression
        if operands:
            result = self._apply(form, self._values(operands, checked))
        elif form in self.names:
            return self.names[form]
        elif form in _CONSTANTS:
            return _CONSTANTS[form]
        else:
            result = self._execute(*_compiled(form, "eval"))
        if checked and id(type(result)) not in _ALWAYS_FIT:
            check(result)
        return result

    def run(self, statement: Node, *, checked: bool = True) -> bool:
        """Return False for a branch that is not taken."""
        form, operands, body, name, _ = statement
        if form == CATCH:
            try:
                return all(map(self.run, body))
            except Failed as failure:
                self.names[name] = failure.args[0]
                return True
        if form == GROUP:
            return True
        if body:
            return all(map(self.run, body))
        values = self._values(operands, checked)
        if form == BRANCH:
            return bool(call(bool, values[0]))
        if form == LOG:
            self.names["log"] += values
        elif form in (ASSIGN, FRESH):
            self.names[name] = values[0]
        elif name:
            self.names[name] = self._apply(form, values, self.names.get(name))
            check(self.names[name])
        else:
            self._apply(form, values)
        return True

    def try_out(self, form: str, operands: Sequence[Node], runs: int = 1) -> types.CodeType:
        """Apply a form to values that are known to be fit. Return the code, if it is to be warm."""
        makers = [_compiled(text(each), "eval") for each in operands]
        code, needs, _ = _function(form, len(operands))
        self._provide(needs)
        code = code.replace() if runs > 1 else code
        function = types.FunctionType(code, self.names)
        for _ in range(runs):
            call(function, None, *[self._execute(*each) for each in makers])
        return code

    def play(self, round: Block, row: Mapping[str, Node] | None = None) -> object:
        """Run the round, with `row` in place of these inputs, and sum up its answers.

        A round may change the length of what it has made, but not of what the next one gets too.
        """
        names, row = self.names, row or {}
        usual = {name: names[name] for name in row if name in names}
        fresh = {name: row.get(name, each) for name, each in self._fresh.items()}
        try:
            names.update({name: self.value(each) for name, each in row.items()})
            answers = self._play_once(round, fresh)
            if resized := self.resized:
                lengths = [*map(size, resized)]
                if self._play_once(round, fresh) != answers or lengths != [*map(size, resized)]:
                    raise Spoilt
            return answers
        finally:
            names.update(usual)

    def _play_once(self, round: Block, fresh: Mapping[str, Node]) -> object:
        self.names.update({name: self.value(each) for name, each in fresh.items()})
        log = self.names["log"] = []
        self.resized, self.has_failed = [], False
        try:
            all(map(self.run, round))
        except Failed as failure:
            self.has_failed = True
            log.append(type(failure.args[0]))
        return [*map(summary, log)]

    def _values(self, operands: Block, checked: bool) -> list[Any]:
        """Most are variables, for which a call would cost more than all the rest."""
        names = self.names
        return [
            names[each[0]] if each[0] in names else self.value(each, checked=checked)
            for each in operands
        ]

    def _apply(self, form: str, values: list[Any], before: object = None) -> Any:
        code, needs, precaution = _function(form, len(values))
        if needs:
            self._provide(needs)
        if precaution:
            precaution(*values)
        resizable = [(v, size(v)) for v in values if id(type(v)) not in _NEVER_RESIZED]
        result = call(types.FunctionType(code, self.names), before, *values)
        for value, length in resizable:
            if length != (now := size(value)):
                self.resized.append(value)
                if now > _MAX_LENGTH or _has_key_by_address(value):
                    raise Spoilt
        return result

    def _execute(self, code: types.CodeType, needs: Iterable[str]) -> Any:
        self._provide(needs)
        return call(eval, code, self.names)

    def _provide(self, needs: Iterable[str]) -> None:
        for name in needs:
            if name not in self.names:
                call(eval, _compiled(library.DEFINITIONS[name], "exec")[0], self.names)


def check(result: object) -> None:
    """Refuse a value that is large, shows an address, or leads out of the program."""
    pending: list[Any] = [result]
    for value in pending:
        cls: Any = builtin_type(value)
        if cls is int:
            unfit = cls.bit_length(value) > _MAX_BITS
        elif cls is str:
            unfit = cls.__len__(value) > _MAX_LENGTH or " at 0x" in cls.lower(value)
        elif cls in PLAIN and cls is not bytes:
            continue
        else:
            unfit = size(value) > _MAX_LENGTH or is_shared(value) or cls in _REFUSED_TYPES
            if cls in CONTAINERS and not unfit:
                pending += (held := items(value))
                is_set = cls in (set, frozenset)
                unfit = is_set and len(held) > 1 and not all(map(_hashes_by_value, held))
        if unfit or len(pending) > _MAX_PARTS:
            raise Unfit


def _hashes_by_value(value: Any) -> bool:
    """Otherwise its place in a set follows its address."""
    cls = builtin_type(value)
    if cls is not type(value):
        return False
    if cls is tuple:
        return all(map(_hashes_by_value, items(value)))
    return cls in PLAIN and value is not None and value == value


def _has_key_by_address(value: Any) -> bool:
    """Once a change gives its class a `__hash__`, the address decides whether it is still found."""
    cls: Any = builtin_type(value)
    keys = cls.__iter__(value) if cls in (dict, set, frozenset) else ()
    return any(
        next(c for c in mro(type(key)) if "__hash__" in members(c)) is object
        for key in keys
        if not is_builtin(type(key))
    )


def _check_identity(one: object, other: object, *_: object) -> None:
    """Two equal immutable values may or may not be one object."""
    cls = builtin_type(one)
    has_identity = cls in (type(None), bool, type, object, list, dict, set, types.FunctionType)
    if cls is type(one) is type(other) and not has_identity:
        raise Unfit


def _check_repetition(*operands: Any) -> None:
    """Filling gigabytes cannot be interrupted. A count beyond any memory fails at once."""
    counts = [int.__abs__(each) for each in operands if builtin_type(each) is int]
    kinds = {builtin_type(each) for each in operands}
    is_costly = any(n > 1 << 16 and (n < 1 << 62 or deque in kinds) for n in counts)
    if is_costly and not kinds <= {int, bool, float}:
        raise Unfit


def _check_shift(_: object, by: Any = 0, *__: object) -> None:
    if builtin_type(by) is int and 1 << 16 < int.__abs__(by) < 1 << 62:
        raise Unfit


_PRECAUTIONS: tuple[tuple[re.Pattern[str], Callable[..., None]], ...] = (
    (re.compile(r" is (not )?y"), _check_identity),
    (re.compile(r" \*=? |mul|repeat"), _check_repetition),
    (re.compile(r"(<<|\*\*)=? y"), _check_shift),
)


def opcodes_of(form: str) -> set[int]:
    """Empty if the target lacks its syntax."""
    try:
        return {*_function(form, arity(form))[0].co_code[::2]}
    except (Failed, Unfit):
        return set()


def _generic(code: types.CodeType) -> types.CodeType:
    """One form meets values of all types, so a target's missing guard would kill the generator."""
    keep_generic(nested(code))
    return code


@lru_cache(maxsize=4096)
def _compiled(source: str, mode: str) -> tuple[types.CodeType, list[str]]:
    return _generic(call(compile, source, "<sandbox>", mode)), library.needed_by(source)


@cache
def _function(
    form: str, operands: int
) -> tuple[types.CodeType, list[str], Callable[..., None] | None]:
    """Of `r` as it was, and the operands."""
    parameters = [Node(f"p{at}") for at in range(operands)]
    source = text(Node(form, tuple(parameters), (), "r"))
    body = [f"return {source}"] if is_expression(form) else [*source.split("\n"), "return r"]
    header = f"def step(r, {', '.join(map(text, parameters))}):"
    module = call(compile, "\n".join([header, *indented(body)]), "<sandbox>", "exec")
    [code] = [each for each in module.co_consts if isinstance(each, types.CodeType)]
    precaution = next((each for word, each in _PRECAUTIONS if word.search(form)), None)
    return _generic(code), library.needed_by(source), precaution
