# /// script
# [tool.fuzzvm]
# format = 1
# cause = "code that is instrumented while a trace through it is being recorded is compiled as it was before, so its events never come"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit near:BINARY_OP_EXTEND,BINARY_OP_SUBSCR_DICT,CALL_LEN tracing program:b300724d",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import functools, sys

SOURCE = """
def callee():
    return 1
def main(actions):
    for action in actions:
        callee()
        action()
"""
monitoring, lines, counts = sys.monitoring, [], set()
monitoring.use_tool_id(3, "probe")
monitoring.register_callback(3, monitoring.events.LINE, lambda code, line: lines.append(line))
idle = functools.partial(int)
for moment in range(3990, 4110):
    space = {}
    exec(SOURCE, space)
    start = functools.partial(monitoring.set_local_events, 3, space["callee"].__code__, monitoring.events.LINE)
    lines.clear()
    space["main"]([idle] * moment + [start] + [idle] * 100)
    counts.add(len(lines))
print(sorted(counts))
