# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a specialized sequence repeat words its OverflowError differently"
# blame = "specializer"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "specializer BINARY_OP_EXTEND raising:OverflowError",
# ]
# ///
def repeat(s, n):
    try:
        s * n
    except OverflowError as error:
        return str(error)


print(sorted({repeat("a", 2**63) for _ in range(100)}))
