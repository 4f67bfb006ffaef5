# /// script
# [tool.fuzzvm]
# format = 1
# cause = "an executor hangs off the code object, so a global it baked in leaks into a second namespace running that code"
# upstream = "gh-117051"
# blame = "jit"
# kind = "result"
# target = "3.14.8"
# affected = [
#     "3.13.0..3.13.16",
#     "3.14.0..3.14.8",
# ]
# signatures = [
#     "jit near:BINARY_OP_SUBSCR_DICT after:globals program:021f1990",
#     "jit near:BINARY_SUBSCR_DICT after:globals program:3c2c2472",
# ]
# env = { PYTHON_JIT = "1" }
# ///
SOURCE = compile('''
def build():
    def scan(count):
        seen = None
        for _ in range(count):
            seen = LABEL
        return seen
    return scan
''', "<plugin>", "exec")


def load(label):
    space = {"LABEL": label}
    exec(SOURCE, space)
    return space["build"]()


first, second = load("first"), load("second")
print(first(20000))
print(second(50))
