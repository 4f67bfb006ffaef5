# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a finalizer invalidates the executor just before a folded \"not\", and the interpreter resumes with a broken stack"
# blame = "jit"
# kind = "crash"
# target = "3.15.1"
# affected = [
#     "3.15.1",
# ]
# signatures = [
#     "jit UNARY_NOT after:class in:finalizer",
# ]
# env = { PYTHON_JIT = "1" }
# ///
due = []


class Fuse:
    def __del__(self):
        due.pop()()


class Manager:
    def __enter__(self):
        pass

    def __exit__(self, *error):
        pass


def change():
    Manager.attribute = 0


def hot(count):
    for _ in range(count):
        nothing = None
        held = Fuse()
        with Manager():
            pass
        pair = (held := 0), not nothing
    return pair


due[:] = [int, int, change] + [int] * 19997
print(hot(20000))
