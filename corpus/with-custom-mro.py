# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a traced with statement calls another class's __enter__ when the metaclass defines mro()"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit LOAD_SPECIAL after:class custom-mro",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def f(self):
    return D()

class B:
    __enter__ = f

class C(type):
    def mro(cls):
        return [cls, B, *type.mro(cls)]

class A(metaclass=C):
    def __exit__(*error):
        pass

def g(self):
    pass

class D:
    pass

def h(x):
    for i in range(10000):
        with x as r:
            pass
    return r

h(A())
result = h(type('Sub', (A,), {'__enter__': g})())
assert type(result).__name__ == 'NoneType', type(result).__name__
