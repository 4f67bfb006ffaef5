# /// script
# [tool.fuzzvm]
# format = 1
# cause = "dropping a reference is assumed to run no code, so a finalizer's change to a promoted global goes unnoticed"
# upstream = "gh-124483"
# blame = "jit"
# kind = "result"
# target = "3.13.16"
# affected = [
#     "3.13.0..3.13.16",
# ]
# signatures = [
#     "jit promoted-global at:CALL_METHOD_DESCRIPTOR_FAST after:namespace in:finalizer",
# ]
# env = { PYTHON_JIT = "1" }
# ///
MODE = "old"


class Lease:
    def __init__(self, flips):
        self.flips = flips

    def __del__(self):
        global MODE
        if self.flips:
            MODE = "new"


def drain(leases):
    mode = None
    while leases:
        held = leases.pop()
        held = None
        mode = MODE
    return mode


print(drain([Lease(n == 0) for n in range(20000)]))
