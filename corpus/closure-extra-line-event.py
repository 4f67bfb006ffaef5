# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a one-line closure that is monitored before it is traced gives line events in the trace, and none in the interpreter"
# blame = "jit"
# kind = "exception"
# target = "3.13.2"
# affected = [
#     "3.13.2",
#     "3.13.16",
#     "3.14.0",
#     "3.14.8",
# ]
# signatures = [
#     "jit near:CALL_METHOD_DESCRIPTOR_O,LOAD_DEREF,SET_FUNCTION_ATTRIBUTE tracing program:ea32db89",
#     "jit near:CALL_METHOD_DESCRIPTOR_O,LOAD_DEREF,SET_FUNCTION_ATTRIBUTE tracing program:ff5e58ad",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import sys


def make(value):
    return lambda: value


def main(rounds):
    lines.clear()
    for _ in range(rounds):
        make(1)()
    return len(lines) > 0


lines = []
sys.monitoring.use_tool_id(2, "coverage")
sys.monitoring.register_callback(2, sys.monitoring.events.LINE, lambda *_: lines.append(0))
sys.monitoring.set_local_events(2, make(1).__code__, sys.monitoring.events.LINE)
assert main(1) == main(10000)
