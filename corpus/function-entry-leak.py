# /// script
# [tool.fuzzvm]
# format = 1
# cause = "tracing from a function's entry leaks a recorded type, so the class is never collected"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit near:LOAD_ATTR_NONDESCRIPTOR_WITH_VALUES leak program:71735045",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import gc
import sys
import weakref


def exercise():
    class A:
        c = 1

        def __truediv__(self, other):
            return self.c

    x = A()
    for i in range(20000):
        x / 2
    return weakref.ref(A)


probe = exercise()
del exercise
getattr(sys, "_clear_internal_caches", int)()
gc.collect()
gc.collect()
print("collected" if probe() is None else "still alive")
