# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a constant tuple index is assumed not to be negative, so a global that turns -1 just as the loop is compiled reads outside the tuple"
# blame = "jit"
# kind = "crash"
# target = "3.15.1"
# affected = [
#     "3.14.0..3.14.8",
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit near:BINARY_OP_EXTEND,BINARY_OP_SUBSCR_DICT program:3b5eec34",
#     "jit near:BINARY_OP_SUBSCR_DICT program:3b5eec34",
# ]
# env = { PYTHON_JIT = "1" }
# ///
SOURCE = """
ROW, AT = ("a", "b", "c"), 0
def pick(patches, space):
    for patch in patches:
        item = ROW[AT]
        space.update(patch)
    return item
"""
seen = set()
for moment in range(3990, 4110):
    space = {}
    exec(SOURCE, space)
    seen.add(space["pick"]([{}] * moment + [{"AT": -1}] + [{}] * 20, space))
print(seen)
