# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace goes on after a finalizer has switched monitoring on, so events are lost"
# blame = "jit"
# kind = "result"
# target = "3.13.16"
# affected = [
#     "3.13.16",
# ]
# signatures = [
#     "jit near:CALL_METHOD_DESCRIPTOR_O in:finalizer tracing program:31b58dc5",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import sys

monitoring, events, pending = sys.monitoring, [], []


def start():
    monitoring.use_tool_id(2, "counter")
    monitoring.register_callback(2, monitoring.events.INSTRUCTION, lambda *_: events.append(0))
    monitoring.set_events(2, monitoring.events.INSTRUCTION)


class Fuse:
    def __del__(self):
        if pending:
            pending.pop()()


def hot(n):
    for _ in range(n):
        Fuse()


hot(20000)
pending[:] = start, int
hot(4)
monitoring.set_events(2, 0)
print(len(events))
