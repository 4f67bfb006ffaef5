# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the side exit for a drained list in \"yield from\" leaves a stale stack value, which is then sent to the list"
# upstream = "gh-155823"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
# ]
# signatures = [
#     "jit near:BINARY_SLICE,SEND_VIRTUAL program:9370b38a",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def flatten(rows, width=5):
    for row in rows:
        yield from row[:width]


def count(rows):
    seen = 0
    for _ in flatten(rows):
        seen += 1
    return seen


try:
    print(count([[1, 2, 3]] * 20000))
    print(count([[1], [], [2, 3], []] * 5000))
except AttributeError as error:
    print("AttributeError:", error)
