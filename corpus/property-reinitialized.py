# /// script
# [tool.fuzzvm]
# format = 1
# cause = "LOAD_ATTR_PROPERTY caches the getter, and calling the property's __init__ again does not invalidate it"
# blame = "specializer"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.12.15",
#     "3.13.16",
#     "3.13.2",
#     "3.14.0",
#     "3.14.8",
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "specializer LOAD_ATTR_PROPERTY after:__init__",
# ]
# ///
def old(self):
    return "old"


def new(self):
    return "new"


class Meter:
    level = property(old)


def read(meter):
    return meter.level


meter = Meter()
for _ in range(100):
    read(meter)
vars(Meter)["level"].__init__(new)
print(read(meter))
