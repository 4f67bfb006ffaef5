# /// script
# [tool.fuzzvm]
# format = 1
# cause = "rewinding a trace forgets to release the types it recorded, so a dead class is never collected"
# upstream = "gh-157875"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit near:RAISE_VARARGS leak program:27183985",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import gc
import weakref


def exercise(count):
    class Drained:
        def __iter__(self):
            return self

        def __next__(self):
            raise StopIteration

    source = Drained()
    while count:
        count -= 1
        for _ in source:
            break
    return weakref.ref(Drained)


probe = exercise(20000)
gc.collect()
print("collected" if probe() is None else "still alive")
