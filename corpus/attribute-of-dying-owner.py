# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace releases the owner of a class attribute as if that ran no code, so a finalizer that invalidates the executor crashes it"
# blame = "jit"
# kind = "crash"
# target = "3.15.1"
# affected = [
#     "3.15.1",
# ]
# signatures = [
#     "jit LOAD_ATTR_NONDESCRIPTOR_WITH_VALUES in:finalizer",
# ]
# env = { PYTHON_JIT = "1" }
# ///
due = []


class Fuse:
    a = 0

    def __del__(self):
        if due:
            due.pop()()


class Flag:
    pass


def hot(flags):
    log = []
    for flag in flags:
        Fuse().a
        log.append(not flag)
    return log


flags = [Flag()] * 20000
hot(flags)
due[:] = [lambda: setattr(Flag, "__bool__", lambda self: False), int, int]
print(hot(flags[:5]))
