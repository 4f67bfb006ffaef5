# /// script
# [tool.fuzzvm]
# format = 1
# cause = "CALL_ALLOC_AND_ENTER_INIT charges its helper frame to the recursion limit, so nested constructors fail at half the depth"
# blame = "specializer"
# kind = "exception"
# target = "3.15.1"
# affected = [
#     "3.13.16",
#     "3.14.0..3.14.8",
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "specializer CALL_ALLOC_AND_ENTER_INIT",
# ]
# ///
class Node:
    def __init__(self, depth):
        self.child = Node(depth - 1) if depth else None


try:
    Node(600)
    print("built")
except RecursionError:
    print("RecursionError")
