"""Buries a script in about 200 lines of working code that also prints."""

import ast
import random

_LINES = 200

# Each is a definition and a statement that uses it. `#` stands for a number that makes it unique.
_FILLERS = [
    (
        """\
def collatz#(start):
    steps = 0
    while start != 1:
        start = start // 2 if start % 2 == 0 else 3 * start + 1
        steps += 1
    return steps
""",
        'print("steps", max(collatz#(k) for k in range(1, # + 5)))',
    ),
    (
        """\
class Ledger#:
    def __init__(self, name):
        self.name = name
        self.entries = []
    def book(self, amount):
        if amount < 0:
            raise ValueError(f"{self.name} takes no {amount}")
        self.entries.append(amount)
    @property
    def balance(self):
        return sum(self.entries)
""",
        """\
ledger# = Ledger#("cash")
for amount# in (#, 12, -3, 40):
    try:
        ledger#.book(amount#)
    except ValueError as problem:
        print("refused:", problem)
print(ledger#.name, ledger#.balance)""",
    ),
    (
        """\
def frequencies#(text):
    counts = {}
    for word in text.lower().split():
        counts[word] = counts.get(word, 0) + 1
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
""",
        """\
for word#, count# in frequencies#("the cat saw the other cat and the dog")[:3]:
    print(f"{word#:>8} {count#}")""",
    ),
    (
        """\
def windows#(items, width):
    window = []
    for item in items:
        window = [*window, item][-width:]
        if len(window) == width:
            yield tuple(window)
""",
        "print([sum(each) / 3 for each in windows#(range(#, # + 6), 3)])",
    ),
    (
        """\
import json
def describe#(record):
    match record:
        case {"kind": "point", "at": [across, up]}:
            return f"point at {across}, {up}"
        case {"kind": kind}:
            return kind.title()
    return "unknown"
""",
        """print(describe#(json.loads('{"kind": "point", "at": [#, 2]}')), describe#({}))""",
    ),
]


def bury(source: str, seed: str, *, between: bool = True) -> str:
    """The filler goes before and after the script, and `between` its top-level statements."""
    rng, lines = random.Random(seed), source.splitlines()
    ends = [statement.end_lineno or 0 for statement in ast.parse(source).body]
    parts = ["\n".join(lines[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
    parts = parts if between else ["\n".join(parts)]
    number = added = 0
    while added < _LINES:
        number += 1
        definition, use = (each.replace("#", str(number)) for each in rng.choice(_FILLERS))
        at = rng.randint(0, len(parts))
        parts.insert(at, definition.rstrip())
        parts.insert(rng.randint(at + 1, len(parts)), use)
        added += definition.count("\n") + use.count("\n") + 1
    return "\n".join(parts) + "\n"
