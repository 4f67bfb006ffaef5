# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a folded result stands for the object made at run time, but a NaN hashes by identity, so the baked-in hash is wrong"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit STORE_SUBSCR_DICT",
# ]
# env = { PYTHON_JIT = "1" }
# ///
INF = float("inf")
TABLE = {}


def fill(count):
    for i in range(count):
        key = INF // INF
        TABLE[key] = i


fill(6000)
print(all(key in TABLE for key in TABLE))
