# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace goes on after a finalizer has switched branch events on, so one is lost"
# blame = "jit"
# kind = "exception"
# target = "3.14.8"
# affected = [
#     "3.14.8",
# ]
# signatures = [
#     "jit in:finalizer tracing program:5bfa5fb0",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import operator, sys
x = []

class A:
    def __del__(self):
        next(z, 0)

def f():
    for _ in [0] * (10000 + 5):
        for t in (A(), 0):
            pass

def g():
    def h(*y):
        x.extend('hot')
    sys.monitoring.use_tool_id(2, 'program')
    sys.monitoring.register_callback(2, sys.monitoring.events.BRANCH_RIGHT, h)
    sys.monitoring.set_local_events(2, f.__code__, sys.monitoring.events.BRANCH_RIGHT)

z = map(operator.call, [int] * 10000 + [g])
f()
assert len(x) == 18, len(x)
