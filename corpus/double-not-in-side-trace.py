# /// script
# [tool.fuzzvm]
# format = 1
# cause = "in a side trace the optimizer takes `not y` for y itself when y came from a `not`, so a branch on it turns the truth of the original around"
# blame = "jit"
# kind = "exception"
# target = "3.14.0"
# affected = [
#     "3.14.0",
#     "3.14.8",
# ]
# signatures = [
#     "jit TO_BOOL_NONE",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def truths(values):
    for value in values:
        is_false = not value
        is_true = not is_false
        found = 1 if is_true else 0, 1 if value else 0
    return found


assert truths([0, None, False, 2, 2.5, 3, 5] * 1000) == (1, 1)
