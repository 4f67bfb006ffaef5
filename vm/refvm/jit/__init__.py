"""The jit tier: hot paths are recorded, optimized and compiled to host Python functions.

tier        counts, and decides when to enter, record and compile
executor    all the traces of one code object, and the function compiled from them
recorder/   runs a frame step by step, and writes down micro-ops
uops        what each micro-op does
ir/         the packed form that micro-ops are kept in
passes/     the optimizer, one pass a module
pool        the constants of an executor, and `assumptions` for what they rest on
emitter     from IR to Python source
exits       from a trace's registers back to the interpreter's frames
cache/      compiled executors on disk
"""
