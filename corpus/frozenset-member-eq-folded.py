# /// script
# [tool.fuzzvm]
# format = 1
# cause = "\"constant in frozenset\" is folded after vetting only the left operand, so a member's own __eq__ is no longer asked"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0",
#     "3.15.1",
# ]
# signatures = [
#     "jit CONTAINS_OP_SET",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Alias:
    active = True

    def __hash__(self):
        return hash("admin")

    def __eq__(self, other):
        return self.active and other == "admin"


ALIAS = Alias()
ROLES = frozenset([ALIAS])


def count_hits(rounds):
    hits = 0
    for i in range(rounds):
        ALIAS.active = i % 2 == 0
        if "admin" in ROLES:
            hits += 1
    return hits


assert count_hits(20000) == 10000
