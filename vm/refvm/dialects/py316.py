"""CPython 3.16: `del` stores NULL.

Its other changes need no instruction. New intrinsics and common constants are the runtime's own,
and `rules` has the keys version that LOAD_ATTR no longer guards.
"""

from typing import Any

from ..host.assembler import OPCODES
from ..interpreter.definitions import operation
from ..interpreter.frame import NULL, Frame
from ..interpreter.instructions import variables
from .dialect import Change


@operation()
def STORE_NAME(value: Any, /, frame: Frame, name: str) -> None:
    if value is NULL:
        variables.DELETE_NAME.function(frame, name)
    else:
        variables.STORE_NAME.function(value, frame, name)


@operation()
def STORE_GLOBAL(value: Any, /, globals: dict[str, Any], name: str) -> None:
    if value is NULL:
        variables.DELETE_GLOBAL.function(globals, name)
    else:
        variables.STORE_GLOBAL.function(value, globals, name)


def _pushes_null(statement: str) -> bool:
    return OPCODES["PUSH_NULL"] in compile(statement, "<probe>", "exec").co_code[::2]


CHANGES = [
    Change("`del` stores NULL to a name", _pushes_null("del a"), [STORE_NAME]),
    Change("`del` stores NULL to a global", _pushes_null("global a; del a"), [STORE_GLOBAL]),
    # The common STORE_ATTR takes NULL for a deletion already.
    Change("`del` stores NULL to an attribute", _pushes_null("del a.b"), []),
]
