# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a frozendict counts as a constant that is safe to fold although its values can change, so == keeps its first answer"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit BINARY_OP_SUBSCR_DICT",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import builtins

frozen = getattr(builtins, "frozendict", dict)  # new in 3.15
CURRENT = frozen(sizes=[0])
DEFAULT = frozen(sizes=[0])


def count_equal(sizes, rounds):
    equal = 0
    for i in range(rounds):
        sizes[0] = i % 2
        if CURRENT == DEFAULT:
            equal += 1
    return equal


assert count_equal(CURRENT["sizes"], 20000) == 10000
