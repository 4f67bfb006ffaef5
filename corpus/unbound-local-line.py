# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a warm UnboundLocalError names the line before its own"
# blame = "specializer"
# kind = "exception"
# target = "3.11.17"
# affected = [
#     "3.11.0",
#     "3.11.17",
# ]
# signatures = [
#     "specializer __traceback__ try",
#     "specializer try says:other-lines",
# ]
# ///
def f(x):
    del x
    for i in range(4):
        try:
            y = 0
            x
        except Exception as e:
            r = e
    return r

f(0)
result = f(0)
assert result.__traceback__.tb_lineno == 13, result.__traceback__.tb_lineno
