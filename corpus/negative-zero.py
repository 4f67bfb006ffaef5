# /// script
# [tool.fuzzvm]
# format = 1
# cause = "after x == 0.0 the optimizer replaces x by the constant 0.0, losing the sign of -0.0 in later folding"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit COMPARE_OP_FLOAT",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def count_negative_zeros(readings):
    pattern = None
    found = 0
    for reading in readings:
        if reading == 0.0:
            pattern = "%s"
            if pattern % reading == "-0.0":
                found += 1
    return found


print(count_negative_zeros([0.0] * 20000))
print(count_negative_zeros([0.0, 0.0, -0.0, -0.0]))
