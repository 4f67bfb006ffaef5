# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the cached __getitem__ of a class with a custom mro() outlives its replacement on the grafted class"
# blame = "specializer"
# kind = "result"
# target = "3.13.16"
# affected = [
#     "3.13.16",
# ]
# signatures = [
#     "specializer BINARY_SUBSCR_GETITEM after:class custom-mro",
# ]
# ///
class Base:
    def __getitem__(self, key):
        return "old"


class Meta(type):
    def mro(cls):
        return [cls, Base, object]


class A(metaclass=Meta):
    pass


def read(x):
    return x[0]


x = A()
keep = Base.__getitem__
for _ in range(100):
    read(x)
Base.__getitem__ = lambda self, key: "new"
print(read(x))
