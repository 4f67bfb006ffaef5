# /// script
# [tool.fuzzvm]
# format = 1
# cause = "SEND_GEN pushes a generator's frame without checking the recursion limit"
# blame = "specializer"
# kind = "exception"
# target = "3.15.1"
# affected = [
#     "3.14.8",
#     "3.15.1",
# ]
# signatures = [
#     "specializer SEND_GEN raising:RecursionError",
# ]
# ///
import sys


def relay(items):
    yield from items


def nested(depth):
    items = (1, 2)
    for _ in range(depth):
        items = relay(items)
    return items


for _ in range(100):
    [*nested(3)]
sys.setrecursionlimit(100)
try:
    print([*nested(500)])
except RecursionError:
    print("RecursionError")
