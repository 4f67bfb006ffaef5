# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a finalizer that runs as a subscript releases its tuple rebinds a global, and the trace goes on with the old value"
# blame = "jit"
# kind = "result"
# target = "3.14.8"
# affected = [
#     "3.13.16",
#     "3.14.8",
# ]
# signatures = [
#     "jit promoted-global after:namespace in:finalizer",
#     "jit promoted-global at:BINARY_OP_SUBSCR_TUPLE_INT after:namespace in:finalizer",
# ]
# env = { PYTHON_JIT = "1" }
# ///
due = [False]
mode = "old"


class Fuse:
    def __del__(self):
        global mode
        if due[0]:
            mode = "new"


def hot(n, when):
    seen = []
    for i in range(n):
        due[0] = i == when
        seen.append((([Fuse()].pop(), mode)[1], mode))
    return seen


hot(20000, -1)
print(hot(4, 2)[2])
