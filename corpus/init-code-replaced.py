# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace that inlines a class call keeps entering __init__ after its __code__ is replaced"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit CALL_ALLOC_AND_ENTER_INIT after:__code__",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Box:
    def __init__(self, size):
        self.size = size


def replacement(self, size):
    self.size = "new"


def fill(count):
    for _ in range(count):
        box = Box("old")
    return box.size


print(fill(20000))
Box.__init__.__code__ = replacement.__code__
print(fill(10))
