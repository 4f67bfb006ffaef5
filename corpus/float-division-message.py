# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a compiled float division words its ZeroDivisionError differently"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit BINARY_OP raising:ZeroDivisionError",
# ]
# env = { PYTHON_JIT = "1" }
# ///
def divide(x):
    try:
        return 0.0 / x
    except ZeroDivisionError as error:
        return error


def several(x):
    return [divide(x) for i in range(4)]


def main():
    for k in range(20000):
        several(2.0)
    print(several(0.0)[-1])


main()
