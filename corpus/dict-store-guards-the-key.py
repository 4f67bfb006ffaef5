# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the type guard of a traced dict store tests the key instead of the container, so a subclass's __setitem__ is skipped"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit STORE_SUBSCR_DICT",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Node(dict):
    __hash__ = object.__hash__


class ReadOnly(dict):
    def __setitem__(self, key, value):
        pass


def mark(tables, key):
    for table in tables:
        table[key] = True


locked = ReadOnly()
mark([Node()] * 20000 + [locked], Node())
assert len(locked) == 0
