# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the check that __iter__ returns self becomes a bare type guard with no watcher, so an __iter__ added later is skipped"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit GET_ITER_SELF after:class",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Counter(enumerate):
    def __next__(self):
        return "own"


def first(sources):
    item = None
    for source in sources:
        for item in source:
            break
    return item


sources = [Counter("a")] * 20000
print(first(sources))
Counter.__iter__ = lambda self: iter(["patched"])
print(first(sources[:5]))
