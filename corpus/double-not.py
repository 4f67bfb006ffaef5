# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the optimizer takes `not y` for y itself when y came from a `not`, so a branch on one gives the other the wrong value"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit TO_BOOL_INT",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def last_is_empty(lists):
    for items in lists:
        is_empty = not items
        has_items = not is_empty
        if has_items:
            pass
        number = 0 + is_empty
    return number


print(last_is_empty([()] * 10000))
