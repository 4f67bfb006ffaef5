# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the trace recorder owns the operands it has seen until the trace ends, so in the recorded round an object outlives its last reference"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit near:BINARY_OP_SUBSCR_GETITEM,DELETE_NAME,IS_OP program:a1c8290d",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import weakref


class Box:
    def __getitem__(self, index):
        return index


def main():
    survivors = 0
    for _ in range(10000):
        box = Box()
        ref = weakref.ref(box)
        box[0]
        del box
        survivors += ref() is not None
    return survivors


print(main())
