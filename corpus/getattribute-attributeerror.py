# /// script
# [tool.fuzzvm]
# format = 1
# cause = "an AttributeError leaving an inlined __getattribute__ does not get its name attribute filled in"
# blame = "specializer"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.13.16",
#     "3.14.8",
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "specializer LOAD_ATTR_GETATTRIBUTE_OVERRIDDEN raising:AttributeError",
# ]
# ///
class Sealed:
    def __getattribute__(self, name):
        raise AttributeError


def missing_name():
    try:
        Sealed().size
    except AttributeError as error:
        return error.name


print([missing_name() for _ in range(100)][-1])
