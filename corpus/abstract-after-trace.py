# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace goes on instantiating a class that has since become abstract"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit CALL_ALLOC_AND_ENTER_INIT after:class",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def f(self):
    pass

class A:
    __init__ = f

def g(n):
    for i in range(n):
        try:
            r = A()
        except Exception as e:
            r = e
    return r

g(10000)
A.__abstractmethods__ = 'a'
result = g(4)
assert type(result).__name__ == 'TypeError', type(result).__name__
