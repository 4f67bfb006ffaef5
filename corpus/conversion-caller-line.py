# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the !r of an f-string is not marked as running Python code, so __repr__ sees its caller on an earlier line"
# blame = "jit"
# kind = "result"
# target = "3.13.16"
# affected = [
#     "3.13.0..3.13.16",
# ]
# signatures = [
#     "jit CONVERT_VALUE stale-position",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import sys


class Where:
    def __repr__(self):
        caller = sys._getframe(1)
        return str(caller.f_lineno - caller.f_code.co_firstlineno)


def show(where, count):
    for i in range(count):
        len("")
        copy = i
        text = f"{where!r}"
    return text


print(show(Where(), 20000))
