"""CALL: which specialization CPython picks for a callee."""

from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType
from typing import Any

from ...host.slots import is_class
from ...interpreter.frame import Frame
from ..definitions import Chosen
from .call import CALL_NON_PY_GENERAL, choose_class, choose_python, count_of, family
from .call_builtin import choose_builtin, choose_descriptor


@family.chooser
def choose(frame: Frame, callee: Any, self: Any, oparg: int) -> Chosen:
    count = count_of(self, oparg)
    if type(callee) is BuiltinFunctionType:
        return choose_builtin(callee, count, oparg)
    if type(callee) is FunctionType:
        return choose_python(callee, count, bound=False)
    if type(callee) is MethodType:
        return choose_python(callee.__func__, count, bound=True)
    if type(callee) is MethodDescriptorType:
        return choose_descriptor(frame, callee, count, oparg)
    return choose_class(callee, count, oparg) if is_class(callee) else CALL_NON_PY_GENERAL
