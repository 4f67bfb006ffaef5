# /// script
# [tool.fuzzvm]
# format = 1
# cause = "BINARY_OP_INPLACE_ADD_UNICODE skips the store after it even once that is instrumented, so a line event is lost"
# upstream = "gh-100982"
# blame = "specializer"
# kind = "result"
# target = "3.14.8"
# affected = [
#     "3.12.15",
#     "3.13.0..3.13.16",
#     "3.14.0..3.14.8",
# ]
# signatures = [
#     "specializer BINARY_OP_INPLACE_ADD_UNICODE tracing",
# ]
# ///
import sys


def join(text, piece):
    text = (
        text + piece
    )
    return text


def tracer(frame, event, argument):
    if event == "line":
        lines.append(frame.f_lineno - frame.f_code.co_firstlineno)
    return tracer


lines = []
for _ in range(100):
    join("a", "b")
sys.settrace(tracer)
join("a", "b")
sys.settrace(None)
print(lines)
