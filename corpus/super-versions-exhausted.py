# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a method found through super() is promoted although its class has run out of version tags, so it outlives its replacement"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit LOAD_SUPER_ATTR_METHOD after:class",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Base:
    def answer(self):
        return "old"


class Worn(Base):
    pass


WORN = Worn()


def ask(count):
    for _ in range(count):
        answer = super(Worn, WORN).answer()
    return answer


# Each lookup after a change takes a new version.
classes, names = [Worn] * 2000, "w" * 2000
all(zip(map(setattr, classes, names, names), map(getattr, classes, names)))
kept = dict(vars(Base))
print(ask(20000))
Base.answer = lambda self: "new"
print(ask(10))
