# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace that resumes an async generator through its awaits leaves a wrong stack when the generator finally yields an item"
# blame = "jit"
# kind = "exception"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit near:GET_AWAITABLE,SEND_GEN program:fbbdb65c",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import types


@types.coroutine
def pause():
    yield


async def items():
    for _ in range(10000):
        await pause()
    yield "item"


async def consume():
    async for item in items():
        print(item)


@types.coroutine
def task():
    yield from consume()


for _ in task():
    pass
