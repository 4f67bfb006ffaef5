# /// script
# [tool.fuzzvm]
# format = 1
# cause = "the type version is reset only after the replaced class attribute is released, so its finalizer sees the cached old value"
# upstream = "gh-118492"
# blame = "runtime"
# kind = "result"
# target = "3.12.15"
# affected = [
#     "3.11.0..3.11.17",
#     "3.12.0..3.12.15",
# ]
# signatures = [
#     "runtime in:finalizer program:236a7e2a",
# ]
# ///
log = []


class Token:
    def __init__(self, label):
        self.label = label

    def __del__(self):
        if self.label == "old":
            log.append(getattr(Holder, name).label)


class Holder:
    pass


# In a few heaps another lookup takes a name's slot in the type cache, so there are three names.
for name in ["current", "another" * 4, "yet_another" * 6]:
    setattr(Holder, name, Token("old"))
    getattr(Holder, name)
    setattr(Holder, name, Token("new"))
print("old" in log)
