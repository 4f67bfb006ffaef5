"""Stubs: host code objects that stand in for the program's own and enter the VM.

The program's functions are real functions whose code is a stub. CPython therefore binds arguments,
builds classes, makes generators and keeps the frames that tracebacks refer to, all as it would
without us. A stub has the original's names and flags, turns every variable into a cell, and passes
those cells to the VM: `locals()`, `super()` and `f_locals` see what the VM sees.

The original bytecode follows the stub's as dead code, so that traceback entries can point at it.
"""

import functools
from _thread import _local
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from sys import _getframe  # The real one: a machine swaps the attribute.
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

from .assembler import Assembler, Assembly
from .frames import line_field

CO_OPTIMIZED = 0x1
CO_VARARGS = 0x4
CO_VARKEYWORDS = 0x8
CO_COROUTINE = 0x80
CO_ITERABLE_COROUTINE = 0x100
CO_ASYNC_GENERATOR = 0x200
CO_SUSPENDS = 0x20 | CO_COROUTINE | CO_ASYNC_GENERATOR

# The VM answers a stub with (outcome, value). Identity tells the outcomes apart.
RETURNED = None
RAISED = "raised"
YIELDED = "yielded"
DELEGATED = "delegated"  # The value is (what was yielded, the receiver of `yield from`).
type Outcome = str | None


@dataclass(frozen=True, slots=True)
class Entries:
    """The VM's functions that stubs call."""

    call: Callable[..., tuple[Outcome, Any]]  # (payload, cells, namespace)
    begin: Callable[..., tuple[Outcome, Any]]  # The same for generators; the value is a frame.
    send: Callable[..., tuple[Outcome, Any]]  # (frame, value)
    throw: Callable[..., tuple[Outcome, Any]]  # (frame, exception)


class _Shape(NamedTuple):
    """All that a stub's bytecode depends on."""

    own: int
    free: int
    first_const: int
    optimized: bool
    suspends: bool = False
    begins_early: bool = False
    early_resume: int | None = None
    receiver_slots: int = 1


# A stub's constants come after the original's, in this order.
_NONE, _YIELDED, _DELEGATED, _CALL, _BEGIN, _SEND, _THROW, _PAYLOAD = range(8)


def variables_of(code: CodeType) -> tuple[str, ...]:
    """The names of a frame's own slots, in order. Free variables follow them."""
    if not code.co_cellvars:
        return code.co_varnames
    return code.co_varnames + tuple([n for n in code.co_cellvars if n not in code.co_varnames])


def make_stub(
    code: CodeType,
    payload: object,
    entries: Entries,
    *,
    begins_early: bool,
    early_resume: int | None,
    receiver_slots: int,
) -> CodeType:
    """A stub for `code` that passes `payload` to `entries`.

    `begins_early` says that the code does real work before its generator exists, and `early_resume`
    is the oparg of the RESUME before that work, if there is one. It prepares code for monitoring
    and yet leaves its frame incomplete. `receiver_slots` is the room that a suspended `yield from`
    takes on the host's stack.
    """
    shape = _Shape(
        own=len(variables_of(code)),
        free=len(code.co_freevars),
        first_const=len(code.co_consts),
        optimized=bool(code.co_flags & CO_OPTIMIZED),
        suspends=bool(code.co_flags & CO_SUSPENDS),
        begins_early=begins_early,
        early_resume=early_resume,
        receiver_slots=receiver_slots,
    )
    consts = (None, YIELDED, DELEGATED, entries.call, entries.begin, entries.send, entries.throw)
    return _in_front_of(code, _assemble_stub(shape), (*consts, payload))


def payload_of(code: CodeType, entries: Entries) -> Any:
    """What `make_stub` put into `code`, or None if it is no stub."""
    consts = code.co_consts
    if len(consts) > _PAYLOAD and consts[_THROW - _PAYLOAD - 1] is entries.throw:
        return consts[-1]
    return None


def _in_front_of(
    code: CodeType, assembly: Assembly, consts: tuple[object, ...], **changes: Any
) -> CodeType:
    return code.replace(
        co_code=assembly.code + code.co_code,
        co_linetable=assembly.line_table + code.co_linetable,
        co_exceptiontable=assembly.exception_table,
        co_stacksize=assembly.stack_size,
        co_consts=code.co_consts + consts,
        co_cellvars=variables_of(code),
        **changes,
    )


class _StubAssembler(Assembler):
    def __init__(self, shape: _Shape) -> None:
        Assembler.__init__(self)
        self.shape = shape

    def const(self, index: int) -> None:
        self.emit("LOAD_CONST", self.shape.first_const + index)

    def call(self) -> None:
        """function -- result"""
        self.emit("PUSH_NULL")
        self.emit("CALL", 0)

    def prologue(self) -> None:
        if self.shape.free:
            self.emit("COPY_FREE_VARS", self.shape.free)
        for slot in range(self.shape.own):
            self.emit("MAKE_CELL", slot)

    def enter(self, entry: int) -> None:
        """-- value, outcome"""
        self.const(entry)
        self.const(_PAYLOAD)
        slots = self.shape.own + self.shape.free
        for slot in range(slots):
            self.emit("LOAD_FAST", slot)
        self.emit("BUILD_LIST", slots)
        if self.shape.optimized:
            self.const(_NONE)
        else:
            self.emit("LOAD_LOCALS")
        self.emit("CALL", 2)
        self.emit("UNPACK_SEQUENCE", 2)

    def raise_if_raised(self, name: str) -> None:
        """value, outcome -- value"""
        self.emit("POP_JUMP_IF_NONE", name)
        self.emit("RERAISE")
        self.label(name)

    def jump_if(self, outcome: int, target: str) -> None:
        self.emit("COPY", 1)
        self.const(outcome)
        self.emit("IS_OP")
        self.emit("POP_JUMP_IF_TRUE", target)

    def generator(self) -> None:
        if self.shape.early_resume is not None:
            self.emit("RESUME", self.shape.early_resume)
        if self.shape.begins_early:
            self.enter(_BEGIN)
            self.raise_if_raised("begun")
        self.located = True
        self.emit("RETURN_GENERATOR")
        self.emit("POP_TOP")
        self.emit("RESUME")
        self.located = False
        if not self.shape.begins_early:
            self.enter(_BEGIN)
            self.raise_if_raised("begun")
        self.const(_NONE)

        self.label("send")  # frame, value
        self.const(_SEND)
        self.label("resume")  # frame, value, entry
        self.emit("COPY", 3)
        self.emit("SWAP", 2)
        self.emit("SWAP", 3)
        self.emit("CALL", 1)
        self.emit("UNPACK_SEQUENCE", 2)  # frame, value, outcome
        self.jump_if(_YIELDED, "yield")
        self.jump_if(_DELEGATED, "delegate")
        self.emit("SWAP", 3)
        self.emit("POP_TOP")
        self.emit("SWAP", 2)
        self.raise_if_raised("return")
        self.emit("RETURN_VALUE")

        self.label("yield")
        self.emit("POP_TOP")
        self.suspend(0)
        self.emit("JUMP_BACKWARD_NO_INTERRUPT", "send")

        # With the receiver parked on this stack, the host delegates throw() and close() to it.
        self.label("delegate")
        self.emit("POP_TOP")
        self.emit("UNPACK_SEQUENCE", 2)
        for _ in range(self.shape.receiver_slots - 1):
            self.emit("PUSH_NULL")
            self.emit("SWAP", 2)
        self.suspend(1)
        self.emit("END_SEND")
        self.emit("JUMP_BACKWARD_NO_INTERRUPT", "send")

        self.label("throw")  # frame, exception
        self.const(_THROW)
        self.emit("JUMP_BACKWARD_NO_INTERRUPT", "resume")

    def suspend(self, delegating: int) -> None:
        self.emit("YIELD_VALUE", delegating, handler="throw")
        self.emit("RESUME", 1 + delegating, handler="throw")


@functools.cache
def _assemble_stub(shape: _Shape) -> Assembly:
    stub = _StubAssembler(shape)
    stub.prologue()
    if shape.suspends:
        stub.generator()
    else:
        stub.emit("RESUME")
        stub.enter(_CALL)
        stub.raise_if_raised("return")
        stub.emit("RETURN_VALUE")
    return stub.finish()


class _Mailbox(_local):
    def __init__(self) -> None:
        self.letters: list[list[object]] = []


_MAILBOX = _Mailbox()


def _collect() -> list[object]:
    return _MAILBOX.letters.pop()


def _mark(line: int) -> None:
    line_field(_getframe(1))[0] = line


@functools.cache
def _assemble_ghost(shape: _Shape) -> Assembly:
    ghost = _StubAssembler(shape)
    ghost.prologue()
    ghost.const(0)
    ghost.call()
    ghost.emit("UNPACK_SEQUENCE", shape.own + 3)
    for slot in range(shape.own):
        ghost.emit("STORE_FAST", slot)
    ghost.emit("RESUME")
    ghost.call()  # keep, thunk, mark
    ghost.emit("POP_TOP")
    ghost.call()
    ghost.emit("CALL", 0)  # With the thunk's result in the place of `self`.
    ghost.emit("RETURN_VALUE")
    return ghost.finish()


def make_ghost(code: CodeType) -> CodeType:
    """Code for a short-lived host frame that looks like a frame of `code`; see `haunt`."""
    shape = _Shape(len(variables_of(code)), len(code.co_freevars), len(code.co_consts), True)
    return _in_front_of(
        code,
        _assemble_ghost(shape),
        (_collect, code),
        co_argcount=min(code.co_argcount, 1),  # super() looks at the first argument.
        co_posonlyargcount=0,
        co_kwonlyargcount=0,
        co_flags=code.co_flags & ~(CO_SUSPENDS | CO_VARARGS | CO_VARKEYWORDS),
    )


def original_of_ghost(code: CodeType) -> CodeType | None:
    """The code that `make_ghost` made `code` from, or None if it is no ghost."""
    consts = code.co_consts
    return consts[-1] if len(consts) > 1 and consts[-2] is _collect else None


def haunt(
    ghost: CodeType,
    cells: Sequence[CellType],
    globals: dict[str, Any],
    namespace: Any,
    line: int,
    thunk: Callable[[], Any],
) -> Any:
    """Call `thunk` from a frame of `ghost` that has the given variables, namespaces and line."""
    own = len(cells) - len(ghost.co_freevars)
    closure = tuple(cells[own:]) or None
    result: list[Any] = []
    _MAILBOX.letters.append([*cells[:own], functools.partial(_mark, line), thunk, result.append])
    if ghost.co_flags & CO_OPTIMIZED:
        FunctionType(ghost, globals, None, (None,) * ghost.co_argcount, closure)()
    else:
        exec(ghost, globals, namespace, closure=closure)
    return result.pop()
