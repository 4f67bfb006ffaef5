# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a traced super(cls, obj).method() crashes once obj is a class"
# blame = "jit"
# kind = "crash"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit LOAD_SUPER_ATTR_METHOD raising:TypeError",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class A:
    def __init__(self, y):
        pass

    def get(self, y):
        return y

class B(A):
    pass

def f(z, a):
    for i in range(10000):
        try:
            r = super((0, a)[1], (0, z)[i & 1]).get(1)
        except Exception as e:
            r = e
        [].append(r)

f(B(1), B)
[f(*b) for b in [(x, B) for x in (type(B(1)),)]]
