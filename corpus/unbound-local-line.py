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
#     "specializer LOAD_FAST raising:UnboundLocalError",
# ]
# ///
def read(x):
    del x
    for _ in range(4):
        try:
            y = 0
            x
        except UnboundLocalError as error:
            line = error.__traceback__.tb_lineno
    return line - read.__code__.co_firstlineno


read(0)
print(read(0))
