# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a module stored on a class is cached as a non-descriptor because its type is immutable, although a module's __class__ can be assigned"
# blame = "specializer"
# kind = "exception"
# target = "3.13.2"
# affected = [
#     "3.13.2",
#     "3.13.16",
#     "3.14.0",
#     "3.14.7t",
#     "3.14.8",
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "specializer LOAD_ATTR_NONDESCRIPTOR_WITH_VALUES after:__class__",
# ]
# ///
import types


class Lazy(types.ModuleType):
    def __get__(self, obj, owner):
        return "computed"


plugin = types.ModuleType("plugin")


class App:
    backend = plugin


def read(app):
    return app.backend


app = App()
for _ in range(100):
    read(app)
plugin.__class__ = Lazy
assert read(app) == "computed"
