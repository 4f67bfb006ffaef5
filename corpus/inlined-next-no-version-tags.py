# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a traced for loop bakes in the iterator's C-level __next__ and relies on a watcher that never fires once the class has run out of version tags"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit LOAD_ATTR_CLASS after:class",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Rows(enumerate):
    pass


def last(rows):
    for row in rows:
        pass
    return row


for n in range(1100):
    Rows.revision = n
    Rows.revision

last(Rows(range(20000)))
Rows.__next__ = lambda self: enumerate.__next__(self)[0]
assert last(Rows(range(20000))) == 19999
