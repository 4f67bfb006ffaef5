# /// script
# [tool.fuzzvm]
# format = 1
# cause = "builtins are folded from the interpreter's own dict even when the function runs with a private copy"
# upstream = "gh-157468"
# blame = "jit"
# kind = "result"
# target = "3.15.0"
# affected = [
#     "3.15.0",
# ]
# signatures = [
#     "jit near:STORE_SUBSCR private-builtins program:ec9ba894",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import builtins

private = dict(vars(builtins))
space = {"__builtins__": private}
exec('''
def sweep(count):
    out = None
    for _ in range(count):
        out = abs(-7)
    return out
''', space)
print(space["sweep"](20000))
private["abs"] = str
print(repr(space["sweep"](50)))
