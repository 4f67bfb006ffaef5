# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a static method that is called through super() is modelled as getting self, so each parameter takes what is known of the one before"
# blame = "jit"
# kind = "exception"
# target = "3.13.2"
# affected = [
#     "3.13.2",
#     "3.13.16",
#     "3.14.0",
#     "3.14.8",
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit POP_JUMP_IF_NONE",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Base:
    @staticmethod
    def pick(first, second):
        return 1 if second is None else 0


class Child(Base):
    def run(self, value):
        return super().pick(None, value)


def main():
    child, total = Child(), 0
    for _ in range(10000):
        total += child.run(7)
    return total


assert main() == 0
