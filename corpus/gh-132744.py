# /// script
# [tool.fuzzvm]
# format = 1
# cause = "CALL_PY_GENERAL (callee with defaults) pushes the frame without checking the recursion limit"
# upstream = "gh-132744"
# blame = "specializer"
# kind = "exception"
# target = "3.13.2"
# affected = [
#     "3.13.0..3.13.2",
# ]
# signatures = [
#     "specializer CALL_PY_GENERAL raising:RecursionError",
# ]
# ///
import sys


def descend(left, unused=None):
    return descend(left - 1) if left else "reached the bottom"


for _ in range(100):
    descend(3)
sys.setrecursionlimit(100)
try:
    print(descend(5000))
except RecursionError:
    print("RecursionError")
