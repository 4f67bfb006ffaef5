# /// script
# [tool.fuzzvm]
# format = 1
# cause = "LOAD_ATTR_MODULE is also used for module subclasses, so it reads the namespace and skips the subclass's data descriptor"
# upstream = "gh-156399"
# blame = "specializer"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.14.0..3.14.8",
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "specializer LOAD_ATTR_MODULE",
# ]
# ///
import types


class Settings(types.ModuleType):
    @property
    def level(self):
        return "property"


def read(mod):
    return mod.level


conf = Settings("conf")
vars(conf)["level"] = "namespace"
print(sorted({read(conf) for _ in range(100)}))
