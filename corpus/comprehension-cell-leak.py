# /// script
# [tool.fuzzvm]
# format = 1
# cause = "MAKE_CELL leaves the optimizer believing the local is empty, so the cell of an inlined comprehension is never released"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit near:MAKE_CELL after:namespace leak program:76dc39ad",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import gc
import weakref


class Item:
    pass


def each(item):
    if item:
        yield item


def capture(items):
    for item in items:
        readers = [lambda: x for x in each(item)]


items = [Item() for _ in range(6000)]
refs = [*map(weakref.ref, items)]
capture([None] * 1000 + items)
del items
gc.collect()
print(any(ref() is not None for ref in refs))
