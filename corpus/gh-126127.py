# /// script
# [tool.fuzzvm]
# format = 1
# cause = "with a collection pending at every entry, a long loop's EXTENDED_ARG back edge is retraced forever without progress"
# upstream = "gh-126127"
# blame = "jit"
# kind = "hang"
# target = "3.13.16"
# affected = [
#     "3.13.0..3.13.16",
# ]
# signatures = [
#     "jit near:BINARY_SUBSCR collector program:fe0e399a",
# ]
# timeout = 2.0
# env = { PYTHON_JIT = "1" }
# ///
import gc

hoard = []


def refill(phase, _details):
    if phase == "stop":
        hoard.extend([] for _ in range(gc.get_threshold()[0] * 2))


space = {}
exec("def tally(count):\n    acc = 0\n    for step in range(count):\n"
     + "        acc += step\n" * 80 + "    return acc\n", space)
gc.set_threshold(50)
gc.callbacks.append(refill)
gc.collect()
result = space["tally"](100)
gc.callbacks.clear()
print(result)
