# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a method found through super() on a custom mro() is promoted and outlives its replacement"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit LOAD_SUPER_ATTR_METHOD after:class custom-mro",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Base:
    def a(self):
        return "old"


class Meta(type):
    def mro(cls):
        return [cls, Base, object]


class A(metaclass=Meta):
    pass


X = A()


def hot(n):
    r = None
    for i in range(n):
        r = super(A, X).a()
    return r


keep = Base.a
print(hot(20000))
Base.a = lambda self: "new"
print(hot(10))
