"""Tests, and a trace's own bookkeeping, which uses the compiled function's variables."""

from typing import Any

from ...dialects.current import DIALECT
from ..registry import ESCAPES, PURE, READS, WRITES, define, only_compiled, uop

define("still_valid", only_compiled, READS, "valid", total=True)
define("has_room", only_compiled, READS, "room > {0}", total=True)
define("within_budget", only_compiled, READS, "meter.count < meter.budget", total=True)
define("count", only_compiled, WRITES, "meter.count += {0}", total=True)
# Signals, other threads and the collector get their turn when a loop goes round.
define("count_round", only_compiled, ESCAPES, "meter.count += {0}")
# Takes the callee's home, how many frames are inlined, the arguments and the closure.
define("call_executor", only_compiled, ESCAPES, "{0}.function({tail}, room - {1}, {handed})")


@uop(READS, total=True)
def type_is(value: Any, cls: type) -> bool:
    return type(value) is cls


@uop(PURE, total=True, gives=bool)
def same(left: Any, right: Any) -> bool:
    return left is right


@uop(PURE, total=True, gives=bool)
def different(left: Any, right: Any) -> bool:
    return left is not right


@uop(PURE, total=True)
def truth(value: bool) -> bool:
    return value


@uop(PURE, total=True)
def falsehood(value: bool) -> bool:
    return not value


@uop(PURE, total=True)
def is_no_placeholder(value: Any) -> bool:
    return not DIALECT.is_placeholder(value)


@uop(ESCAPES, gives=bool)
def to_bool(value: Any) -> bool:
    return True if value else False  # noqa: SIM210  No call.


define("plain_to_bool", to_bool, PURE, total=True, gives=bool)
define("sized_to_bool", to_bool, READS, total=True, gives=bool)


@uop(ESCAPES, gives=bool)
def contains(item: Any, container: Any) -> bool:
    return item in container
