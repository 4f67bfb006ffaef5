"""The values of each dimension of a case, as pieces of Python source.

A value that is added to a table here meets every value of the other dimensions in the sweep.
"""
