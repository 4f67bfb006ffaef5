# /// script
# [tool.fuzzvm]
# format = 1
# cause = "specialized super(A, None) raises TypeError where the generic path makes an unbound super"
# blame = "specializer"
# kind = "exception"
# target = "3.15.1"
# affected = [
#     "3.12.15",
#     "3.13.0..3.13.16",
#     "3.14.0..3.14.8",
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "specializer LOAD_SUPER_ATTR_ATTR raising:AttributeError gives:TypeError",
# ]
# ///
class A:
    pass


def up(x):
    try:
        return super(A, x).missing
    except Exception as error:
        return type(error).__name__


for _ in range(100):
    up(A())
print(up(None))
