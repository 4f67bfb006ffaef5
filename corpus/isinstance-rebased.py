# /// script
# [tool.fuzzvm]
# format = 1
# cause = "isinstance is folded with no watcher on the instance's class, so assigning __bases__ goes unseen"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit CALL_ISINSTANCE after:class",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Old:
    pass


class New:
    pass


class Plugin(Old):
    pass


PLUGIN = Plugin()


def is_old(count):
    answer = None
    for _ in range(count):
        answer = isinstance(PLUGIN, Old)
    return answer


print(is_old(20000))
Plugin.__bases__ = (New,)
print(is_old(10))
