# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a traced with statement uses the methods of a class that has no version left for any other object"
# blame = "jit"
# kind = "exception"
# target = "3.15.0"
# affected = [
#     "3.15.0..3.15.1",
# ]
# env = { PYTHON_JIT = "1" }
# ///
class Base:
    def __exit__(self, *error):
        pass


class A(Base):
    def __enter__(self):
        super()
        return "A"


class B(Base):
    def __enter__(self):
        return "B"


def hot(managers):
    for manager in managers:
        try:
            with manager as entered:
                pass
        except Exception as error:
            entered = type(error).__name__
    return entered


for _ in range(10000):
    A.counter = 0
    A.counter
hot([A()] * 10000)
print(hot([A(), B()]))
