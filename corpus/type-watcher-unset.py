# /// script
# [tool.fuzzvm]
# format = 1
# cause = "with private builtins the optimizer watches a type before installing its watcher, and leaves a ValueError set"
# blame = "jit"
# kind = "exception"
# target = "3.14.8"
# affected = [
#     "3.14.0..3.14.8",
# ]
# signatures = [
#     "jit LOAD_ATTR_NONDESCRIPTOR_WITH_VALUES private-builtins",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import builtins


class A:
    c = 1


X = A()
__builtins__ = dict(vars(builtins))


def hot(n):
    for i in range(n):
        A()
        X.c
    return "done"


try:
    print(hot(20000))
except (SystemError, ValueError) as error:
    print(type(error).__name__)
