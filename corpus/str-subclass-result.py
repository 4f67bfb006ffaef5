# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the result of CALL_STR_1 is taken for an exact str although __str__ may return a subclass"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit CALL_STR_1",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Text(str):
    pass


class A:
    def __str__(self):
        return Text("a")


def hot(n, x):
    r = None
    for i in range(n):
        r = type(str(x))
    return r


print(hot(20000, A()).__name__)
