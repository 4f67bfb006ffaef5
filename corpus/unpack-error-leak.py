# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a tuple display whose unpacking raises inside a trace leaks the items before it"
# blame = "jit"
# kind = "exception"
# target = "3.13.16"
# affected = [
#     "3.13.16",
# ]
# signatures = [
#     "jit LIST_EXTEND",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import sys
import gc
import weakref

class A:
    pass

def f():
    for i in range(100):
        try:
            p, q, r = (A(), 0, i)
            (p, *q)
        except Exception:
            pass

f()

def g(x):
    for y in [*globals()]:
        if y not in {'gc', 'sys'}:
            del globals()[y]
    vars(sys).get('_clear_internal_caches')()
    gc.collect()
    return [ref() is not None for ref in x]

result = g([weakref.ref(z) for z in (A,)])
assert result == [False], result
