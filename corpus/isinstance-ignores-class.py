# /// script
# [tool.fuzzvm]
# format = 1
# cause = "isinstance is folded from the real type, ignoring a __class__ attribute"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit CALL_ISINSTANCE",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class A:
    __class__ = int


X = A()


def hot(n):
    r = None
    for i in range(n):
        r = isinstance(X, int)
    return r


print(hot(20000))
