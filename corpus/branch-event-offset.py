# /// script
# [tool.fuzzvm]
# format = 1
# cause = "after a trace, a branch event gives the offset of an earlier instruction as its source"
# blame = "jit"
# kind = "result"
# target = "3.14.8"
# affected = [
#     "3.14.8",
# ]
# signatures = [
#     "jit near:CALL_METHOD_DESCRIPTOR_O tracing program:8e251768",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import sys

sources = set()


def watch():
    sys.monitoring.use_tool_id(2, "branches")
    event = sys.monitoring.events.BRANCH_LEFT
    sys.monitoring.register_callback(2, event, lambda code, source, _: sources.add(source))
    sys.monitoring.set_local_events(2, count.__code__, event)


def count(limit):
    i = 0
    while i < len(limit):
        i += 1


watch()
count([0] * 10000)
print(len(sources))
