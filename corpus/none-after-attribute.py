# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a value whose type a guard has proved is assumed not to be None, even when that type is NoneType"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit POP_JUMP_IF_NONE",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def describe(values):
    label = None
    for value in values:
        kind = value.__class__
        if value is None:
            label = "missing"
        else:
            label = "present"
    return label


print(describe([None] * 20000))
