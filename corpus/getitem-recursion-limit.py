# /// script
# [tool.fuzzvm]
# format = 1
# cause = "BINARY_OP_SUBSCR_GETITEM enters __getitem__ without checking the recursion limit"
# blame = "specializer"
# kind = "exception"
# target = "3.14.0"
# affected = [
#     "3.14.0",
#     "3.14.7t",
#     "3.14.8",
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "specializer BINARY_OP_SUBSCR_GETITEM raising:RecursionError",
# ]
# ///
import sys


class Chain:
    def __getitem__(self, depth):
        return self[depth - 1] if depth else "no error"


sys.setrecursionlimit(50)
try:
    result = Chain()[70]
except RecursionError:
    result = "RecursionError"
assert result == "RecursionError", result
