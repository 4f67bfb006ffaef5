"""Finds the costly sites and loops of a script that CPython itself runs (3.12 and later).

`ticks` and `sites` sample the specializing interpreter through `sys.monitoring`. No trace runs
under that, so `tiers` samples the JIT by a timer. Each is started by an experiment.
"""
