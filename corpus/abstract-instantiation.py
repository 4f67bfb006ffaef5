# /// script
# [tool.fuzzvm]
# format = 1
# cause = "CALL_ALLOC_AND_ENTER_INIT skips object.__new__, hence the abstract-class check"
# blame = "specializer"
# kind = "exception"
# target = "3.15.1"
# affected = [
#     "3.13.0..3.13.16",
#     "3.14.0..3.14.8",
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "specializer CALL_ALLOC_AND_ENTER_INIT raising:TypeError",
# ]
# ///
class Shape:
    def __init__(self):
        pass


Shape.__abstractmethods__ = frozenset({"area"})


def build():
    try:
        Shape()
    except TypeError:
        return "TypeError"
    return "instantiated"


print(sorted({build() for _ in range(100)}))
