# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a tuple iterator that runs out inside a trace does not let go of its tuple"
# blame = "jit"
# kind = "exception"
# target = "3.13.2"
# affected = [
#     "3.13.2",
#     "3.13.16",
#     "3.14.0",
#     "3.14.8",
# ]
# signatures = [
#     "jit program:349c4c03",
#     "jit program:7d6f6c96",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import weakref


class Item:
    pass


def drain(iterator):
    for _ in iterator:
        pass


item = Item()
probe = weakref.ref(item)
iterator = iter((item,) + (0,) * 20000)
del item
drain(iterator)
assert probe() is None
