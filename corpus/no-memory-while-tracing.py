# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a failed allocation while a callee becomes hot crashes the tracer (allocation failure is injected)"
# blame = "jit"
# kind = "crash"
# target = "3.15.1"
# affected = [
#     "3.15.1",
# ]
# signatures = [
#     "jit near:CALL_PY_GENERAL,LOAD_ATTR_MODULE no-memory program:eb744f26",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import _testcapi


class Number:
    def __rsub__(self, other, spare=5):
        pass


def hot(value, count):
    for _ in range(count):
        _testcapi.set_nomemory(0, 1)
        try:
            0 - value
        except MemoryError:
            pass
        finally:
            _testcapi.remove_mem_hooks()


hot(Number(), 30000)
print("survived")
