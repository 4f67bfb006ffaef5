"""Seeded scenarios: warm a site, change one thing, probe again."""

import random
from dataclasses import dataclass

_OPERATIONS = {
    "load_attr": "x.a",
    "call_method": "x.m()",
    "construct": "type(x)().a",
    "chain": "(x.m(), setattr(x, '__class__', B if i == 3 and n < 9 else A), x.m())",
}
_MEMBERS = {
    "plain": "a = 1",
    "property": "a = property(lambda self: 1)",
    "failing": "@property\n    def a(self): raise AttributeError('no')",
}
_CHANGES = {
    "class_attr": "A.a = 2",
    "class_assign": "X.__class__ = B",
    "abstract": "A.__abstractmethods__ = frozenset('m')",
    "method": "A.m = B.m",
}
_SOURCE = """\
class A:
    {member}
    def __init__(self): pass
    def m(self): return 1
class B:
    a = 3
    def m(self): return 4
X = A()
def hot(n, x):
    for i in range(n):
        {bind}
        try:
            r = {operation}
        except Exception as e:
            r = e
    return r
def main():
    observe(hot(WARMUP, X))
    {change}
    observe(hot(5, X))
main()
"""


@dataclass(frozen=True)
class Scenario:
    """A generated program, and the vocabulary entries it was made from."""

    source: str
    tags: tuple[str, ...]


def generate(rng: random.Random, version: tuple[int, int]) -> Scenario:
    """Make one program for CPython `version`."""
    operation, member, change = (rng.choice(list(v)) for v in (_OPERATIONS, _MEMBERS, _CHANGES))
    source = _SOURCE.format(
        operation=_OPERATIONS[operation],
        member=_MEMBERS[member],
        change=_CHANGES[change],
        bind=rng.choice(["x = X", "pass"]),
    )
    return Scenario(source, (f"operation:{operation}", f"member:{member}", f"change:{change}"))
