# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace keeps reading a module's dict after the module's __class__ gains a property"
# kind = "exception"
# target = "3.13.16"
# affected = [
#     "3.13.16",
#     "3.14.8",
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit promoted-global after:__class__",
#     "specializer LOAD_ATTR_MODULE after:namespace",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import types

def f(**x):
    y = types.ModuleType('m')
    vars(y).update(x)
    return y

class A:
    pass

X = f(a=A())
z = f(v=X)

def g():
    for i in range(100):
        b = z.v.a
    return b

g()
X.__class__ = type('Sub', (types.ModuleType,), {'a': property(lambda self: 0)})
result = g()
assert type(result).__name__ == 'int', type(result).__name__
