# /// script
# [tool.fuzzvm]
# format = 1
# cause = "an inlined __getitem__ keeps its key marked as uniquely referenced, so arithmetic on the key overwrites it in place"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit BINARY_OP_ADD_FLOAT",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Grid:
    wide = True

    def __getitem__(self, pos):
        self.edge = pos + (1.0 if self.wide else 0.5)
        return pos


def total(grid, x, rounds):
    result = 0.0
    for _ in range(rounds):
        result += grid[x + x]
    return result


assert total(Grid(), 1.5, 20000) == 60000.0
