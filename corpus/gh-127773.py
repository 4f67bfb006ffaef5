# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a class whose custom mro() names a non-base keeps its version tag when that non-base changes, so caches go stale"
# upstream = "gh-127773"
# blame = "runtime"
# kind = "result"
# target = "3.13.8"
# affected = [
#     "3.11.0..3.11.17",
#     "3.12.0..3.12.15",
#     "3.13.0..3.13.8",
# ]
# signatures = [
#     "runtime after:class custom-mro program:16757ff6",
#     "runtime custom-mro program:80c117f9",
# ]
# ///
class Source:
    rate = 0


class Graft(type):
    def mro(cls):
        return [cls, Source, object]


class Leaf(metaclass=Graft):
    pass


def read(obj):
    return obj.rate


leaf = Leaf()
seen = []
for step in range(1, 5):
    for _ in range(100):
        read(leaf)
    Source.rate = step
    seen.append(read(leaf))
print(seen)
