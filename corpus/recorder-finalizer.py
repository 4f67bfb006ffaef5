# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a finalizer that runs as the recorder lets go of an operand replaces __init__, and the finished trace still enters the freed one"
# blame = "jit"
# kind = "crash"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit near:BINARY_OP_EXTEND,BINARY_OP_SUBSCR_DICT,STORE_SUBSCR_DICT raising:TypeError program:efd5d889",
# ]
# env = { PYTHON_JIT = "1" }
# ///
SOURCE = """
class Box:
    def __init__(self, size=0):
        self.size = size
    def __getitem__(self, key):
        return key
class Brief(Box):
    def __del__(self):
        next(plan, int)()
def change():
    Box.__init__ = lambda self, size: None
def main(rounds):
    for _ in range(rounds):
        Brief()[0]
"""
errors = set()
for moment in range(3990, 4010):
    space = {}
    exec(SOURCE, space)
    space["plan"] = iter([int] * moment + [space["change"]])
    try:
        space["main"](4100)
        errors.add(None)
    except TypeError:
        errors.add("TypeError")
print(errors)
