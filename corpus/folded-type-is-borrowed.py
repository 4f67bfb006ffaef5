# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a folded type(x) yields a borrowed reference to a mortal class, so the class is collected while a variable still holds it"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit CALL_TYPE_1",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import gc
import weakref


def survives(rounds):
    class Point:
        def __init__(self):
            self.x = 1

    point = Point()
    probe = weakref.ref(Point)
    for _ in range(rounds):
        point.x
        kind = type(point)
    del point, Point
    gc.collect()
    return probe() is not None  # "kind" still refers to the class


assert survives(20000)
