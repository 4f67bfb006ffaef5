"""Which instructions say little about a cause, because most hot loops have them."""

import re
from collections.abc import Iterable

_IN_EVERY_LOOP = re.compile(
    r"LOAD_(?:GLOBAL|FAST|CONST|SMALL_INT|NAME|COMMON)|STORE_(?:FAST|NAME)|DELETE_FAST"
    r"|GET_ITER(?:_VIRTUAL)?$|FOR_ITER(?:_RANGE|_LIST|_TUPLE|$)|TO_BOOL_BOOL|COMPARE_OP_INT"
    r"|BINARY_OP_ADD_INT|\w+SUBSCR_(?:LIST|TUPLE)_INT|BUILD_(?:LIST|TUPLE)|LIST_APPEND"
    r"|LOAD_ATTR_METHOD_NO_DICT|CALL_(?:BUILTIN_CLASS|LIST_APPEND|PY_EXACT_ARGS|NON_PY|INTRINSIC)"
    r"|PUSH_|POP_|JUMP|NOP|NOT_TAKEN|COPY|SWAP|END_|RE(?:SUME|TURN|RAISE)|CHECK_EXC|CLEANUP_THROW"
    r"|EXTENDED_ARG|PRECALL|MAKE_FUNCTION"
)
_COMMON = re.compile(
    r"(?:CALL|BINARY_OP|LOAD_ATTR)$|CALL_(?:BUILTIN|METHOD_DESCRIPTOR)|TO_BOOL|STORE_ATTR"
    r"|(?:LOAD|STORE)_DEREF|RAISE_VARARGS|SET_FUNCTION|WITH_EXCEPT|BUILD_MAP|IMPORT_|LOAD_BUILD_CLASS"
)
_ITERATION = re.compile(r"GET_ITER|FOR_ITER|YIELD_VALUE")


def telling(names: Iterable[str]) -> list[str]:
    return [name for name in names if not _IN_EVERY_LOOP.match(name)]


def most_telling(names: Iterable[str]) -> list[str]:
    found = telling(names)
    uncommon = [name for name in found if not _COMMON.match(name)]
    return [name for name in uncommon if not _ITERATION.match(name)] or uncommon or found
