# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a cached __getitem__ outlives its replacement once the class has run out of version tags"
# blame = "specializer"
# kind = "exception"
# target = "3.13.16"
# affected = [
#     "3.13.16",
#     "3.13.2",
# ]
# signatures = [
#     "specializer BINARY_SUBSCR_GETITEM after:class",
# ]
# ///
def f(self, v):
    return B()

class A:
    __getitem__ = f

class B:
    pass

def g():
    for i in range(4):
        try:
            r = A()[0]
        except Exception as e:
            r = e
    return r

x, y = ([A] * 10000, 'z' * 10000)
all(zip(map(setattr, x, y, y), map(getattr, x, y)))
g()
A.__getitem__ = 0
result = g()
assert type(result).__name__ == 'TypeError', type(result).__name__
