# /// script
# [tool.fuzzvm]
# format = 1
# cause = "an AttributeError leaving an inlined property getter does not get its name attribute filled in"
# blame = "specializer"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.12.0..3.12.15",
#     "3.13.0..3.13.16",
#     "3.14.0..3.14.8",
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "specializer LOAD_ATTR_PROPERTY raising:AttributeError",
# ]
# ///
class Account:
    @property
    def owner(self):
        raise AttributeError("not set")


def read(a):
    try:
        a.owner
    except AttributeError as exc:
        return str(exc.name)


account = Account()
print(sorted({read(account) for _ in range(100)}))
