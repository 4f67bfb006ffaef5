# /// script
# [tool.fuzzvm]
# format = 1
# cause = "CALL_ALLOC_AND_ENTER_INIT enters __init__ without checking the recursion limit"
# upstream = "gh-149243"
# blame = "specializer"
# kind = "exception"
# target = "3.14.0"
# affected = [
#     "3.14.0",
#     "3.14.8",
# ]
# signatures = [
#     "specializer CALL_ALLOC_AND_ENTER_INIT raising:RecursionError",
# ]
# ///
result = []
import sys

class Node:
    def __init__(self, depth):
        self.child = Node(depth - 1) if depth else None

sys.setrecursionlimit(50)
try:
    Node(70)
    result.append('no error')
except RecursionError:
    result.append('RecursionError')
assert result == ['RecursionError'], result
