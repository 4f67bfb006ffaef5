# /// script
# [tool.fuzzvm]
# format = 1
# cause = "an AttributeError raised by a descriptor under LOAD_SUPER_ATTR_METHOD does not get its name attribute filled in"
# blame = "specializer"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.12.15",
#     "3.13.0..3.13.16",
#     "3.14.0..3.14.8",
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "specializer LOAD_SUPER_ATTR_METHOD raising:AttributeError",
# ]
# ///
class Base:
    __slots__ = ("a",)


class A(Base):
    def up(self):
        try:
            super().a()
        except AttributeError as error:
            return str(error.name)


print(sorted({A().up() for _ in range(100)}))
