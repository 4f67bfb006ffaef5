# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace keeps a promoted global when its code runs with a changed copy of the globals"
# blame = "jit"
# kind = "exception"
# target = "3.13.16"
# affected = [
#     "3.13.16",
#     "3.14.8",
#     "3.15.0",
# ]
# signatures = [
#     "jit LOAD_ATTR_NONDESCRIPTOR_WITH_VALUES after:globals",
#     "jit promoted-global after:globals",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import types

class Token:
    pass

class A:
    a = Token()

GX = A()

def build(cx, cy):
    def hot(n, when):
        for i in range(n):
            try:
                r = GX.a
            except Exception as e:
                r = e
            out = r
        return out
    return hot

build(0, None)(10000, 1)
result = types.FunctionType(build.__code__, {**globals(), 'GX': 0})(0, None)(4, 2)
assert type(result).__name__ == 'AttributeError', type(result).__name__
