# /// script
# [tool.fuzzvm]
# format = 1
# cause = "LOAD_ATTR_PROPERTY enters the getter without checking the recursion limit"
# blame = "specializer"
# kind = "exception"
# target = "3.15.1"
# affected = [
#     "3.14.0..3.14.8",
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "specializer LOAD_ATTR_PROPERTY raising:RecursionError",
# ]
# ///
import sys

class C:
    n = 0
    @property
    def down(self):
        self.n -= 1
        return self.n > 0 and self.down

o = C()
sys.setrecursionlimit(30)
o.n = 100
try:
    o.down
    print("no RecursionError")
except RecursionError:
    print("RecursionError")
