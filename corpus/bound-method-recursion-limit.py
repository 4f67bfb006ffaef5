# /// script
# [tool.fuzzvm]
# format = 1
# cause = "CALL_BOUND_METHOD_GENERAL checks the recursion limit after it has rewritten the stack"
# blame = "specializer"
# kind = "crash"
# target = "3.13.8"
# affected = [
#     "3.13.8",
# ]
# signatures = [
#     "specializer CALL_BOUND_METHOD_GENERAL raising:RecursionError",
# ]
# ///
class C:
    def m(self, x, y=0):
        return x

method = C().m

def descend():
    try:
        descend()
    except RecursionError:
        method(1)

for _ in range(5):
    descend()
print("ok")
