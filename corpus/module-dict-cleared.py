# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace that reads a promoted module's attribute crashes once the module's dict is cleared in mid-loop"
# blame = "jit"
# kind = "crash"
# target = "3.13.16"
# affected = [
#     "3.13.0..3.13.16",
# ]
# signatures = [
#     "jit LOAD_ATTR_MODULE raising:AttributeError",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import types

X = types.ModuleType("m")
vars(X).update(a=True)


class Hook:
    def __add__(self, due):
        if due:
            vars(X).clear()


def hot(n, hook):
    for i in range(n):
        try:
            r = X.a
        except AttributeError:
            r = "AttributeError"
        hook + (i == n - 3)
    return r


print(hot(20000, Hook()))
