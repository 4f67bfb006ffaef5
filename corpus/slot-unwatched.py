# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the type guard of a slot load on a promoted global is dropped with no watcher, so replacing the descriptor goes unseen"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.14.0..3.14.8",
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit _GUARD_TYPE_VERSION at:LOAD_ATTR_SLOT after:class",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class A:
    __slots__ = ("a",)


X = A()
X.a = "slot"


def hot(n):
    r = None
    for i in range(n):
        r = X.a
    return r


print(hot(20000))
A.a = "class"
print(hot(10))
