# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a repeated type guard is dropped although __class__ was assigned in between, so the old class's method runs"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.14.0..3.14.8",
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit _GUARD_TYPE_VERSION at:LOAD_ATTR_METHOD_NO_DICT after:__class__",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Draft:
    __slots__ = ()

    def price(self):
        return 1


class Final:
    __slots__ = ()

    def price(self):
        return 100


def advance(orders, stage):
    total = 0
    for order in orders:
        total += order.price()
        order.__class__ = stage
        total += order.price()
    return total


def main():
    print(advance([Draft() for _ in range(20000)], Draft))
    print(advance([Draft() for _ in range(10)], Final))


main()
