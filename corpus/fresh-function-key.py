# /// script
# [tool.fuzzvm]
# format = 1
# cause = "after a call, a function that is made anew each time is taken for the recorded one, so a dict stores it under the wrong hash"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.1",
# ]
# signatures = [
#     "jit CALL_PY_EXACT_ARGS",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def is_always_found(count):
    answers, kept = set(), []
    for _ in range(count):
        key = lambda: 0
        key()
        table = {}
        table[key] = 1
        answers.add(key in table)
        kept.append(key)
    return all(answers)


print(is_always_found(20000))
