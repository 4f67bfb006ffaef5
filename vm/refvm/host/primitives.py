"""Services of CPython's runtime that Python code cannot name.

Each is reached through a function of one instruction. None of those instructions is ever
specialized, and none has control flow, so nothing that fuzzvm tests is borrowed here.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any, NoReturn

from ..errors import refusing
from .assembler import Assembler, effect_of
from .hiding import CO_NO_MONITORING_EVENTS
from .memory import OBJECT, SIZE, c_function


def primitive(
    name: str, oparg: int = 0, *, inputs: int, outputs: int = 1, top: bool = False
) -> Callable[..., Any]:
    """A hidden function that pushes its arguments, runs one instruction, and returns the lowest
    (or the `top`) of the `outputs` values that this leaves."""
    if effect_of(name, oparg) != outputs - inputs:
        return refusing(f"this build's {name} does not take the values that the VM gives it")
    assembler = Assembler()
    for index in range(inputs):
        assembler.emit("LOAD_FAST", index)
    assembler.emit(name, oparg)
    for _ in range(outputs - 1):
        if top:
            assembler.emit("SWAP", 2)
        assembler.emit("POP_TOP")
    if not outputs:
        assembler.emit("LOAD_CONST", 0)
    assembler.emit("RETURN_VALUE")
    assembly = assembler.finish()
    blank = (lambda: None).__code__
    code = blank.replace(
        co_flags=blank.co_flags | CO_NO_MONITORING_EVENTS,
        co_name=name,
        co_qualname=name,
        co_argcount=inputs,
        co_nlocals=inputs,
        co_varnames=tuple([f"input{index}" for index in range(inputs)]),
        co_consts=(None,),
        co_code=assembly.code,
        co_linetable=assembly.line_table,
        co_stacksize=assembly.stack_size,
    )
    return FunctionType(code, {})


# Make an exception the one being handled, as sys.exception() sees it, and return the last one.
begin_handling: Callable[[BaseException], BaseException | None]
begin_handling = primitive("PUSH_EXC_INFO", inputs=1, outputs=2)

end_handling: Callable[[BaseException | None], None]
end_handling = primitive("POP_EXCEPT", inputs=1, outputs=0)

# Raise an exception as it is. A `raise` statement would set its __context__.
reraise: Callable[[BaseException], NoReturn] = primitive("RERAISE", inputs=1, outputs=0)

# Takes (callable, None, None, keywords, mapping); the callable is named in error messages.
merge_keywords: Callable[..., object] = primitive("DICT_MERGE", 1, inputs=5, outputs=4)

_import_from = primitive("IMPORT_FROM", inputs=1, outputs=2, top=True)
_sequence_item = c_function("PySequence_GetItem", OBJECT, OBJECT, SIZE)


def import_from(module: object, name: str) -> Any:
    """`from module import name`, with the diagnosis that CPython gives when it fails."""
    return FunctionType(_import_from.__code__.replace(co_names=(name,)), {})(module)


def sequence_item(sequence: object, index: int) -> Any:
    """`sequence[index]` through the sequence protocol alone."""
    return _sequence_item(OBJECT(sequence), index)
