# /// script
# [tool.fuzzvm]
# format = 1
# cause = "FOR_ITER_GEN pushes a generator's frame without checking the recursion limit"
# blame = "specializer"
# kind = "exception"
# target = "3.15.1"
# affected = [
#     "3.13.16",
#     "3.14.8",
#     "3.15.1",
# ]
# signatures = [
#     "specializer FOR_ITER_GEN raising:RecursionError",
# ]
# ///
import sys


def passing(items):
    for item in items:
        yield item


def nested(depth):
    items = (1, 2)
    for _ in range(depth):
        items = passing(items)
    return items


for _ in range(100):
    [*nested(2)]
sys.setrecursionlimit(100)
try:
    print([*nested(500)])
except RecursionError:
    print("RecursionError")
