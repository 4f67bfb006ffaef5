# /// script
# [tool.fuzzvm]
# format = 1
# cause = "CALL_KW_BOUND_METHOD and CALL_EX_PY push the callee's frame without checking the recursion limit"
# upstream = "gh-155151"
# blame = "specializer"
# kind = "exception"
# target = "3.15.1"
# affected = [
#     "3.14.0..3.14.8",
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "specializer CALL_KW_BOUND_METHOD raising:RecursionError",
# ]
# ///
import sys


class Walker:
    def step(self, left):
        again = self.step
        return again(left=left - 1) if left else "reached the bottom"


def starred(left):
    return starred(*(left - 1,)) if left else "reached the bottom"


sites = {"keyword": Walker().step, "star": starred}
for site in sites.values():
    for _ in range(100):
        site(3)
sys.setrecursionlimit(100)
for label, site in sites.items():
    try:
        print(label, site(5000))
    except RecursionError:
        print(label, "RecursionError")
