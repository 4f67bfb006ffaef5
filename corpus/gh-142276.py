# /// script
# [tool.fuzzvm]
# format = 1
# cause = "an attribute of a promoted global is baked in with no watcher on its class, so patching the class goes unseen (number matched by symptom)"
# upstream = "gh-142276"
# blame = "jit"
# kind = "result"
# target = "3.14.8"
# affected = [
#     "3.14.0..3.14.8",
# ]
# signatures = [
#     "jit _GUARD_TYPE_VERSION at:LOAD_ATTR_NONDESCRIPTOR_WITH_VALUES after:class",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Settings:
    retries = 1


SETTINGS = Settings()


def read(count):
    value = None
    for _ in range(count):
        value = SETTINGS.retries
    return value


print(read(20000))
Settings.retries = 2
print(read(10))
