# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace through a monitored branch that needs EXTENDED_ARG ends in \"Executing a cache\""
# blame = "jit"
# kind = "crash"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit near:BUILD_STRING,FORMAT_SIMPLE program:53860347",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import sys

SOURCE = f"""
def main(flag):
    for _ in range(10000):
        if flag:
            {" + ".join(["flag"] * 60)}
        len(flag)
"""
exec(SOURCE)
sys.monitoring.use_tool_id(2, "coverage")
sys.monitoring.set_events(2, sys.monitoring.events.BRANCH_RIGHT)
main([])
