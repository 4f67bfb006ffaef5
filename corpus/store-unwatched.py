# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the type guard of an attribute store on a promoted global is dropped with no watcher, so a __getattribute__ added later goes unseen"
# blame = "jit"
# kind = "exception"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit STORE_ATTR_INSTANCE_VALUE after:class",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class A:
    pass

x = A()

def run():
    for _ in range(10000):
        x.a = 1
        result = x.a
    return result

run()
A.__getattribute__ = lambda self, name: 2
result = run()
assert result == 2, result
