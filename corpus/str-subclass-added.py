# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the result of CALL_STR_1 is taken for an exact str, so a subclass's __add__ is skipped"
# blame = "jit"
# kind = "exception"
# target = "3.14.8"
# affected = [
#     "3.14.8",
#     "3.15.1",
# ]
# signatures = [
#     "jit CALL_STR_1",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def f(y, z, *a):
    return type('Odd', (str,), dict.fromkeys(y, lambda *_: z))(*a)

x = 0
b = [x] * 10000
b += [f(['__str__'], f(['__add__'], 7, 'b'))]
for x in b:
    c = str(x) + str(x)
assert c == 7, c
