"""The jit tier: hot paths are recorded, optimized and compiled to host Python functions.

tier        counts, and decides when to enter, record and compile
home        the ways into the executor of one code object
executor    the function compiled from its traces
recorder/   runs a frame step by step, and writes down micro-ops
traces      all that has been recorded of one code object
compiler    what all of these share in one machine
uops        what each micro-op does
ir/         the packed form that micro-ops are kept in
passes/     the optimizer, one pass a module
pool        the constants of an executor, and `assumptions` for what they rest on
emitter     from IR to Python source
exits       from a trace's registers back to the interpreter's frames
cache/      compiled executors on disk
"""
