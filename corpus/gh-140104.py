# /// script
# [tool.fuzzvm]
# format = 1
# cause = "an error raised inside a trace is looked up at the wrong instruction, so it misses its try block"
# upstream = "gh-140104"
# blame = "jit"
# kind = "result"
# target = "3.14.0"
# affected = [
#     "3.13.0..3.13.16",
#     "3.14.0",
# ]
# signatures = [
#     "jit LOAD_GLOBAL raising:NameError",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def poll(count, ready):
    if ready:
        handle = 1
    misses = 0
    for _ in range(count):
        try:
            handle.real
        except UnboundLocalError:
            misses += 1
    return misses


try:
    print(poll(20000, False))
except UnboundLocalError:
    print("escaped the handler")
