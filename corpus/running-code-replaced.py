# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace is optimized against its function's present __code__, not the running frame's, so it loads the other code's constants"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit replaced-code program:262f3545",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def reloaded(count):
    work.__code__ = reloaded.__code__
    for _ in range(count):
        label = "new"
    return label


def work(count):
    work.__code__ = reloaded.__code__
    for _ in range(count):
        label = "old"
    return label


print(work(20000))
