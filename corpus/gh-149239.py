# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a cached class attribute is assumed to stay a non-descriptor although its own __class__ can be reassigned"
# upstream = "gh-149239"
# blame = "specializer"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "specializer LOAD_ATTR_CLASS_WITH_METACLASS_CHECK after:__class__",
# ]
# ///
import enum


class Kind(enum.EnumType):
    pass


class Gear(enum.Enum, metaclass=Kind):
    LOW = 1


class Computed(enum.Enum):
    def __get__(self, obj, owner):
        return "computed"


def read():
    return Gear.LOW


member = Gear.LOW
for _ in range(100):
    read()
member.__class__ = Computed
got = read()
print(got if isinstance(got, str) else "raw member")
