# /// script
# [tool.fuzzvm]
# format = 1
# cause = "an inlined callee's promoted global is used for a sibling function of the same version with other globals"
# upstream = "gh-136154"
# blame = "jit"
# kind = "result"
# target = "3.14.8"
# affected = [
#     "3.13.0..3.13.16",
#     "3.14.0..3.14.8",
# ]
# signatures = [
#     "jit promoted-global after:callee-globals",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import types

V = "first"


def make():
    return lambda: V


def hot(n, f):
    r = None
    for i in range(n):
        r = f()
    return r


second = types.FunctionType(make.__code__, {"V": "second"})()
print(hot(20000, make()))
print(hot(10, second))
