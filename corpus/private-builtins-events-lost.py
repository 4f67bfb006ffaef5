# /// script
# [tool.fuzzvm]
# format = 1
# cause = "with private builtins a trace does not depend on the code that it inlines, so events set on that code never come"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.1",
# ]
# signatures = [
#     "jit stale-trace private-builtins tracing",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import builtins
import sys

__builtins__ = dict(vars(builtins))


def area():
    return 1


def measure(callee):
    for _ in range(10000):
        len("")
        callee()


calls = []
measure(area)
sys.monitoring.use_tool_id(2, "counter")
sys.monitoring.register_callback(2, sys.monitoring.events.PY_START, lambda *_: calls.append(0))
sys.monitoring.set_local_events(2, area.__code__, sys.monitoring.events.PY_START)
measure(area)
print(len(calls))
