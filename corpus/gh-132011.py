# /// script
# [tool.fuzzvm]
# format = 1
# cause = "CALL_LIST_APPEND dereferences a missing receiver when append is later fetched from the list type"
# upstream = "gh-132011"
# blame = "specializer"
# kind = "crash"
# target = "3.13.2"
# affected = [
#     "3.13.0..3.13.2",
# ]
# signatures = [
#     "specializer CALL_LIST_APPEND raising:TypeError",
# ]
# ///
def push(box, item):
    box.append(item)


pile = []
for n in range(100):
    push(pile, n)
try:
    push(list, 0)
    print("no error")
except TypeError:
    print("TypeError")
print(len(pile))
