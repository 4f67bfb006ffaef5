# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the type guard of a traced dict read tests the key instead of the container, so any object indexed by a dict is read as a dict"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit BINARY_OP_SUBSCR_DICT",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Matcher:
    def __getitem__(self, query):
        return "matched"


def look_up(pairs):
    for table, key in pairs:
        found = table[key]
    return found


assert look_up([({"a": 1}, "a")] * 20000 + [(Matcher(), {"a": 1})]) == "matched"
