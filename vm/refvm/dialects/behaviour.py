"""Details that bytecode does not show, found by having the host run a few lines natively."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ..host.assembler import OPCODES
from ..host.slots import qualified_type_name, type_name
from .dialect import Dialect, Wording

# -- Messages


class _Operand:
    def __init__(self, result: object = None) -> None:
        self.result = result


class _Awaitable(_Operand):
    def __await__(self) -> Any:
        return self.result


class _Result:
    pass


async def _wait(value: Any) -> None:
    await value


def _match(cls: Any) -> None:
    match None:
        case cls():
            pass


def _message_of(fail: Callable[[Any], object], *samples: object) -> Callable[..., str]:
    """A function that words an error for any values as the host words it for these samples."""
    template = ""
    try:
        fail(samples[0])
    except TypeError as error:
        template = str(error).replace("{", "{{").replace("}", "}}")

    def names_of(values: tuple[object, ...]) -> list[str]:
        return [name(each) for name in (qualified_type_name, type_name) for each in values]

    for at, name in enumerate(names_of(samples)):
        template = template.replace(name, f"{{{at}}}")
    return lambda *values: template.format(*names_of(values))


def _wording() -> Wording:
    def wait(value: object) -> None:
        _wait(value).send(None)

    coroutine = _wait(None)
    coroutine.close()
    return Wording(
        not_awaitable=_message_of(wait, _Operand()),
        await_gave_coroutine=_message_of(wait, _Awaitable(coroutine)),
        await_gave_non_iterator=_message_of(wait, _Awaitable(_Result()), _Result()),
        pattern_needs_class=_message_of(_match, _Operand()),
    )


WORDING = _wording()


def counts_surplus() -> bool:
    message = ""
    try:
        [_] = [None] * 77
    except ValueError as error:
        message = str(error)
    return "77" in message


def _wrapped_group() -> Iterator[BaseException]:
    """A generator, since `except*` asserts that its frame gives tracebacks: see `host.hiding`."""
    try:
        raise ValueError
    except* ValueError as group:
        found = group
    yield found


def wrapped_groups_have_traceback() -> bool:
    return next(_wrapped_group()).__traceback__ is not None


def resume_place_mask() -> int:
    """After a `yield` outside any handler, RESUME has the one flag that is above these bits."""

    def sample() -> Iterator[None]:
        yield

    units = sample.__code__.co_code
    oparg = units[2 * units[::2].rindex(OPCODES["RESUME"]) + 1]
    return (1 << oparg.bit_length() - 1) - 1 if oparg > 1 else 0xFF


# -- The order in which values are released

# A statement for each operation of several inputs, under the names that the operation gives them.
_STATEMENTS = {
    "BINARY_OP": "left + right",
    "BINARY_SLICE": "owner[start:stop]",
    "BINARY_SUBSCR": "left[right]",
    "COMPARE_OP": "left < right",
    "CONTAINS_OP": "left in right",
    "DELETE_SUBSCR": "del owner[key]",
    "IS_OP": "left is right",
    "STORE_ATTR": "owner.name = value",
    "STORE_SLICE": "owner[start:stop] = value",
    "STORE_SUBSCR": "owner[key] = value",
}


def _order_of_release(source: str) -> tuple[str, ...]:
    """Run `source` with a temporary for each name, and return the names as they are finalized."""
    order: list[str] = []

    class Temporary(str):
        # These keep no reference to an operand, as a Python function's frame would.
        __add__ = __lt__ = __contains__ = staticmethod(id)  # type: ignore[assignment]
        __getitem__ = __delitem__ = staticmethod(id)  # type: ignore[assignment]
        __setitem__ = __setattr__ = staticmethod("".format)  # type: ignore[assignment,misc]

        def __del__(self) -> None:
            order.append(str(self))

    class Names(dict[str, object]):
        __missing__ = staticmethod(Temporary)

    exec(source, {}, Names())
    return tuple(order)


def releases_locals_in_order() -> bool:
    return _order_of_release("(lambda a, b: None)(first, last)") == ("first", "last")


def with_orders_of_release(dialect: Dialect) -> Dialect:
    """Have each operation let go of its inputs in the host's order, where a frame would not."""
    instructions = dict(dialect.instructions)
    for name in _STATEMENTS.keys() & OPCODES.keys():
        order, inputs = _order_of_release(_STATEMENTS[name]), instructions[name].operation.inputs
        if order != (inputs if dialect.releases_locals_in_order else inputs[::-1]):
            instructions[name] = instructions[name].releasing(*order)
    return replace(dialect, instructions=instructions)
