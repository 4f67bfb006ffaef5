# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace misses a new __setitem__ on a dict subclass that has run out of version tags"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit STORE_SUBSCR_DICT after:class",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class A(dict):
    pass

x = A()

def f(self, u, v):
    pass

def g(n):
    for i in range(n):
        x['a'] = i
    return x

y, z = ([A] * 10000, 'z' * 10000)
all(zip(map(setattr, y, z, z), map(getattr, y, z)))
g(10000)
A.__setitem__ = f
result = g(4)
assert list(result.items()) == [('a', 9999)], list(result.items())
