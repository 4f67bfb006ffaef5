"""Finds out what a build offers by trying it, so that a new type or specialization needs no edit.

`survey` is the harness's side, and gives `Facts`. It has `exploration` run inside the build.
"""
