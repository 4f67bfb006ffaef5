# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace keeps reading a module's dict after the module's __class__ gains a property"
# blame = "jit"
# kind = "result"
# target = "3.13.16"
# affected = [
#     "3.13.16",
# ]
# signatures = [
#     "jit LOAD_ATTR_MODULE after:__class__",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import sys
import types

inner = types.ModuleType("inner")
inner.a = "entry"
outer = types.ModuleType("outer")
outer.inner = inner


def read():
    for _ in range(100):
        seen = outer.inner.a
    return seen


read()
# From 3.14 on the specializer is wrong here as well, which is gh-156399.
if sys.version_info < (3, 14):
    inner.__class__ = type("Sub", (types.ModuleType,), {"a": property(lambda self: "property")})
print(read())
