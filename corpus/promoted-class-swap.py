# /// script
# [tool.fuzzvm]
# format = 1
# cause = "type() of a promoted global is folded although its __class__ can be assigned between calls"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit CALL_TYPE_1 after:__class__",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class A:
    pass


class B:
    pass


X = A()


def hot(n):
    r = None
    for i in range(n):
        r = type(X)
    return r


print(hot(20000).__name__)
X.__class__ = B
print(hot(10).__name__)
