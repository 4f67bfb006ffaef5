# /// script
# [tool.fuzzvm]
# format = 1
# cause = "on a class with __getattr__, a specialized method load calls a foreign slot wrapper unbound, so the TypeError differs"
# blame = "specializer"
# kind = "result"
# target = "3.13.16"
# affected = [
#     "3.13.16",
#     "3.14.8",
#     "3.15.1",
# ]
# signatures = [
#     "specializer LOAD_ATTR_METHOD_WITH_VALUES raising:TypeError",
# ]
# ///
class Borrower:
    add = int.__add__

    def __getattr__(self, name):
        raise AttributeError(name)


def messages():
    seen = set()
    for _ in range(100):
        try:
            Borrower().add()
        except TypeError as error:
            seen.add(str(error))
    return sorted(seen)


print(messages())
