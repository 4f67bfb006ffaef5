# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the identity hash of a promoted dict key is baked in with no type guard, so it is still used after the key's __class__ is assigned"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit STORE_SUBSCR_DICT after:__class__",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Plain:
    pass


class Custom:
    def __hash__(self):
        return object.__hash__(self) ^ 1


KEY = Plain()
TABLE = {}


def fill(rounds):
    for i in range(rounds):
        TABLE[KEY] = i


fill(20000)
TABLE.clear()
KEY.__class__ = Custom
fill(20000)
assert list(TABLE.values()) == [19999]
