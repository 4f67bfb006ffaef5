# /// script
# [tool.fuzzvm]
# format = 1
# cause = "after an inlined call returns, the trace goes on in the caller's present __code__, not the running frame's"
# blame = "jit"
# kind = "result"
# target = "3.14.8"
# affected = [
#     "3.13.16",
#     "3.14.8",
# ]
# signatures = [
#     "jit CALL_PY_EXACT_ARGS replaced-code",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def same(value):
    return value


def other(count):
    for _ in range(count):
        same(0)
        label = "new"
    return label


def work(count):
    work.__code__ = other.__code__
    for _ in range(count):
        same(0)
        label = "old"
    return label


print(work(20000))
