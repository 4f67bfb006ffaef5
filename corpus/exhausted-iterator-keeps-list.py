# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a list iterator that runs out inside a trace does not let go of its list"
# blame = "jit"
# kind = "result"
# target = "3.13.16"
# affected = [
#     "3.13.16",
#     "3.14.8",
# ]
# signatures = [
#     "jit leak program:128274aa",
#     "jit leak program:7533e879",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import weakref


class Item:
    pass


def drain(sources):
    for source in sources:
        for _ in source:
            pass


item = Item()
probe, iterator = weakref.ref(item), iter([item])
del item
drain([[0]] * 10000 + [iterator])
print("released" if probe() is None else "still alive")
