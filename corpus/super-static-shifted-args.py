# /// script
# [tool.fuzzvm]
# format = 1
# cause = "super().name(...) is assumed to pass self although a staticmethod gets none, so the callee's parameters take their neighbours' types"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit CALL_TYPE_1",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Base:
    @staticmethod
    def describe(first, second):
        return type(first).__name__, second + second


class Child(Base):
    def run(self, value):
        return super().describe(1, value)


def main():
    child, seen = Child(), set()
    for _ in range(10000):
        seen.add(child.run(20))
    return sorted(seen)


print(main())
