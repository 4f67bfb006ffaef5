# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a function inlined through CALL_EX_PY keeps running its old code after __code__ is assigned"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit CALL_EX_PY after:__code__",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def f(v):
    return "old"


def g(v):
    return "new"


def hot(n, args):
    r = None
    for i in range(n):
        r = f(*args)
    return r


print(hot(20000, (1,)))
f.__code__ = g.__code__
print(hot(10, (1,)))
