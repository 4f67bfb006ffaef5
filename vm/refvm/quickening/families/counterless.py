"""Instructions that take their final form on their first run, and never miss.

The two _JIT forms are chosen only on the jit tier, which gives them handlers of its own.
"""

import sys

from ...interpreter.frame import Frame
from ...interpreter.instructions import control, stack
from ..definitions import Family, Specialization

resume = Family("RESUME", {}, counted=False)
RESUME_CHECK = resume.add("RESUME_CHECK", [], control.RESUME)
RESUME_CHECK_JIT = resume.add("RESUME_CHECK_JIT", [], control.RESUME)


@resume.chooser
def choose_resume(frame: Frame) -> Specialization:
    jit = frame.code.machine.tier.compiles and RESUME_CHECK_JIT.exists
    return RESUME_CHECK_JIT if jit else RESUME_CHECK


jump_backward = Family("JUMP_BACKWARD", {}, counted=False)
JUMP_BACKWARD_NO_JIT = jump_backward.add("JUMP_BACKWARD_NO_JIT", [], control.JUMP_BACKWARD)
JUMP_BACKWARD_JIT = jump_backward.add("JUMP_BACKWARD_JIT", [], control.JUMP_BACKWARD)


@jump_backward.chooser
def choose_jump(frame: Frame) -> Specialization:
    return JUMP_BACKWARD_JIT if frame.code.machine.tier.compiles else JUMP_BACKWARD_NO_JIT


load_const = Family("LOAD_CONST", {}, counted=False)
LOAD_CONST_MORTAL = load_const.add("LOAD_CONST_MORTAL", [], stack.LOAD_CONST)
LOAD_CONST_IMMORTAL = load_const.add("LOAD_CONST_IMMORTAL", [], stack.LOAD_CONST)

# Taken now, as a machine swaps it for one that abstains.
_references = sys.getrefcount


@load_const.chooser
def choose_const(frame: Frame, oparg: int) -> Specialization:
    immortal = _references(frame.consts[oparg]) >= 1 << 30
    return LOAD_CONST_IMMORTAL if immortal else LOAD_CONST_MORTAL
