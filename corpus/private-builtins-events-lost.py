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
#     "jit near:CALL_LEN,LOAD_ATTR_METHOD_WITH_VALUES private-builtins tracing program:70fd6d89",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import builtins
import sys

__builtins__ = dict(vars(builtins))


class Shape:
    def area(self):
        return 1


def measure():
    for _ in range(10000):
        len("")
        Shape().area()


calls = []
measure()
sys.monitoring.use_tool_id(2, "counter")
sys.monitoring.register_callback(2, sys.monitoring.events.PY_START, lambda *_: calls.append(0))
sys.monitoring.set_local_events(2, Shape.area.__code__, sys.monitoring.events.PY_START)
measure()
print(len(calls))
