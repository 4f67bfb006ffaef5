# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace that enters an instrumented closure gives a line event that the interpreter does not"
# blame = "jit"
# kind = "exception"
# target = "3.13.16"
# affected = [
#     "3.13.16",
# ]
# signatures = [
#     "jit near:LOAD_ATTR_SLOT tracing program:a98bca09",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import sys
y = []

def f(z):
    return lambda: z

def g():
    a = y
    for x in range(100):
        a += (f(1)(),)

def h(b, *c):
    y.extend((b.co_name,))

sys.monitoring.use_tool_id(2, 'program')
sys.monitoring.register_callback(2, sys.monitoring.events.LINE, h)
sys.monitoring.set_local_events(2, f(1).__code__, sys.monitoring.events.LINE)
g()
result = y[-6]
assert result == 1, result
