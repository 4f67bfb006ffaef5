# /// script
# [tool.fuzzvm]
# format = 1
# cause = "LOAD_ATTR_GETATTRIBUTE_OVERRIDDEN enters __getattribute__ without checking the recursion limit"
# blame = "specializer"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "specializer LOAD_ATTR_GETATTRIBUTE_OVERRIDDEN raising:RecursionError",
# ]
# ///
import sys

levels = iter(range(70))


class Chain:
    def __getattribute__(self, name):
        return "no error" if next(levels, None) is None else self.link


sys.setrecursionlimit(50)
try:
    result = Chain().link
except RecursionError:
    result = "RecursionError"
assert result == "RecursionError", result
