# /// script
# [tool.fuzzvm]
# format = 1
# cause = "tracing a class call reads the type's version as a function version and inlines whichever function owns that number"
# upstream = "gh-156319"
# blame = "jit"
# kind = "crash"
# target = "3.14.8"
# affected = [
#     "3.14.0..3.14.8",
# ]
# signatures = [
#     "jit CALL_ALLOC_AND_ENTER_INIT CALL_BUILTIN_FAST",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Box:
    def __init__(self, size):
        self.size = size


def make_decoys():
    # Class versions start at 2**17: use up code versions until the two counters overlap.
    spare = compile("0", "<spare>", "eval")
    for _ in range(129000):
        spare.replace()
    decoys = eval("[" + "lambda self, size: None,\n" * 3500 + "]")
    for decoy in decoys:
        decoy(None, None)
    return decoys


def fill(count):
    skipped = 0
    for _ in range(count):
        skipped += not hasattr(Box(7), "size")
    return skipped


keep = make_decoys()
print("some __init__ calls skipped" if fill(20000) else "all initialised")
