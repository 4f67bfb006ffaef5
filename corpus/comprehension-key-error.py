# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a traced dict comprehension crashes when a key cannot be hashed"
# blame = "jit"
# kind = "crash"
# target = "3.13.2"
# affected = [
#     "3.13.2..3.13.16",
# ]
# signatures = [
#     "jit MAP_ADD raising:TypeError",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def index(keys):
    try:
        return {key: 0 for key in keys}
    except TypeError:
        return "TypeError"


index([0] * 20000)
print(index([0, []]))
