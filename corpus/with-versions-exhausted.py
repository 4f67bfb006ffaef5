# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a traced with statement keeps the old __enter__ of a class that has run out of version tags"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit LOAD_SPECIAL after:class",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Worn:
    def __enter__(self):
        return "old"

    def __exit__(self, *error):
        pass


def enter(managers):
    for manager in managers:
        with manager as value:
            pass
    return value


# Each lookup after a change takes a new version.
classes, names = [Worn] * 2000, "w" * 2000
all(zip(map(setattr, classes, names, names), map(getattr, classes, names)))
kept, worn = dict(vars(Worn)), Worn()
print(enter([worn] * 20000))
Worn.__enter__ = lambda self: "new"
print(enter([worn] * 4))
