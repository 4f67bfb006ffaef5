# /// script
# [tool.fuzzvm]
# format = 1
# cause = "a trace handles a pending signal at a closure's entry without saving its position, so the frame looks unstarted and is left out of the traceback"
# blame = "jit"
# kind = "result"
# target = "3.15.1"
# affected = [
#     "3.15.0..3.15.1",
# ]
# signatures = [
#     "jit near:LOAD_DEREF,SET_FUNCTION_ATTRIBUTE program:80a5b864",
# ]
# env = { PYTHON_JIT = "1" }
# ///
import _thread, signal, traceback


def make(value):
    def callee():
        return value
    return callee


def main(signals, callee):
    for _ in map(_thread.interrupt_main, signals):
        callee()


signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    main([int(signal.SIGWINCH)] * 10000 + [int(signal.SIGINT)], make(1))
except KeyboardInterrupt as error:
    print([entry.name for entry in traceback.extract_tb(error.__traceback__)])
