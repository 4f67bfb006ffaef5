# /// script
# [tool.fuzzvm]
# format = 1
# cause = "when a traced for loop ends, its branch event gives the offset of the backward jump as its source"
# blame = "jit"
# kind = "exception"
# target = "3.14.0"
# affected = [
#     "3.14.0",
#     "3.14.8",
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit tracing program:6d1c4962",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import sys


def count(rounds):
    for _ in range(rounds):
        pass


sources = set()
event = sys.monitoring.events.BRANCH_RIGHT
sys.monitoring.use_tool_id(2, "coverage")
sys.monitoring.register_callback(2, event, lambda code, source, _: sources.add(source))
sys.monitoring.set_local_events(2, count.__code__, event)
count(1)
count(10000)
assert len(sources) == 1, sources
