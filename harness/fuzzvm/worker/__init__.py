"""What runs inside the target. Standard library only, and the only importer of `refvm`.

`boot`, `script` and what they import run before a user's script, in its process. They keep clear
of `dataclasses`, `typing` and `re`: thousands of extra code objects and classes would shift the
interpreter's version counters, on which some bugs depend.
"""
