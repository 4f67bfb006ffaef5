# /// script
# [tool.fuzzvm]
# format = 1
# cause = "when growing the list fails, CALL_LIST_APPEND releases the item twice (allocation failure is injected)"
# upstream = "gh-151818"
# blame = "specializer"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "specializer CALL_LIST_APPEND no-memory",
# ]
# ///
import sys
import _testcapi


class Parcel:
    pass


def add(box, holder, hook):
    try:
        hook(0, 1)
        box.append(holder.item)
    except MemoryError:
        return "MemoryError"
    finally:
        _testcapi.remove_mem_hooks()
    return "stored"


holder = Parcel()
holder.item = Parcel()
spare = [holder.item] * 10  # keeps the item alive whatever happens
for _ in range(100):
    add([], holder, max)
before = sys.getrefcount(holder.item)
print(add([], holder, _testcapi.set_nomemory))
print("references lost:", before - sys.getrefcount(holder.item))
