# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the guard of super(cls, obj).method() accepts any class, but the optimizer concludes that cls has no metaclass"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit LOAD_SUPER_ATTR_METHOD",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import abc


class Base:
    def method(self):
        pass


class Plain(Base):
    pass


class Abstract(Plain, metaclass=abc.ABCMeta):
    pass


def last_metaclass(classes, obj):
    global changing
    for cls in classes:
        changing = object()  # keeps super from being promoted to a constant
        super(cls, obj).method()
        metaclass = type(cls)
    return metaclass


found = last_metaclass([Plain] * 60000 + [Abstract], Abstract())
assert found is abc.ABCMeta, found
