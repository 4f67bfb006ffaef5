# /// script
# [tool.fuzzvm]
# format = 1
# cause = "slot loads and stores are specialized without checking that the member descriptor belongs to the receiver's class"
# upstream = "gh-99257"
# blame = "specializer"
# kind = "exception"
# target = "3.11.0"
# affected = [
#     "3.11.0",
# ]
# signatures = [
#     "specializer LOAD_ATTR_SLOT raising:TypeError",
# ]
# ///
class Donor:
    __slots__ = ("first",)


class Taker:
    __slots__ = ("own",)
    alias = Donor.first


def read(obj):
    try:
        return obj.alias
    except TypeError:
        return "TypeError"


t = Taker()
t.own = "unrelated slot"
print(sorted({read(t) for _ in range(100)}))
