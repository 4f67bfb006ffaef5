# /// script
# [tool.fuzzvm]
# format = 1
# cause = "LOAD_SUPER_ATTR_METHOD calls a foreign slot wrapper unbound, so the TypeError differs"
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
#     "specializer LOAD_SUPER_ATTR_METHOD raising:TypeError",
# ]
# ///
class Base:
    a = int.__add__


class A(Base):
    def up(self):
        try:
            super().a(1)
        except TypeError as error:
            return str(error)


print(sorted({A().up() for _ in range(100)}))
