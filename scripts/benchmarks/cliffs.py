"""Whether `explain` puts a cliff first that is planted in one of pyperformance's programs.

Each program gets a cliff of another kind, by code that runs between its module and its workload.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from rich.console import Console
from rich.table import Table

from . import Options
from ._programs import WORKLOADS, chosen, source_of

GOAL = 0.9
_ROUNDS = 5  # of the workload, so that the JIT has time to settle
_HEAD = """\
import sys, time, types
sys.modules["pyperf"] = types.SimpleNamespace(perf_counter=time.perf_counter)
__name__ = "benchmark"
"""


class Cliff(NamedTuple):
    kind: str
    code: str
    reason: str
    """A pattern for the right reason."""


CLIFFS = {
    "richards": Cliff(
        "`__setattr__`",
        "TaskState.__setattr__ = lambda *arguments: object.__setattr__(*arguments)",
        "its own `__setattr__`",
    ),
    "deltablue": Cliff(
        "a class that keeps changing",
        """
        Variable.made = 0
        def counting(self, *arguments, init=Variable.__init__):
            Variable.made += 1
            init(self, *arguments)
        Variable.__init__ = counting
        """,
        "Variable.*(modifies a class|modified)",
    ),
    "nbody": Cliff(
        "ints among floats",
        """
        for number, (position, velocity, mass) in enumerate(SYSTEM):
            SYSTEM[number] = position, velocity, mass if number % 2 else 1
        PAIRS[:] = combinations(SYSTEM)
        """,
        r"(?=.*`int \* float` on)(?=.*`float \* float` on)",
    ),
    "fannkuch": Cliff("a subclass of list", "class list(list): pass", "not exactly a list"),
    "nqueens": Cliff(
        "big ints",
        "def permutations(row, real=permutations): return real([each + 2**40 for each in row])",
        "big int",
    ),
    "chaos": Cliff(
        "a replaced `__dict__`",
        """
        class Attributes(dict): pass
        GVector.__init__ = lambda self, x=0, y=0, z=0: setattr(
            self, "__dict__", Attributes(x=x, y=y, z=z)
        )
        """,
        "GVector.*`__dict__` was replaced",
    ),
    "raytrace": Cliff(
        "`__getattr__`",
        """
        Vector.__init__ = lambda self, *parts: setattr(self, "parts", parts)
        Vector.__getattr__ = lambda self, name: self.parts["xyz".index(name)]
        """,
        "Vector.*`__getattr__`",
    ),
    "go": Cliff(
        "several classes at one site",
        """
        SQUARES = [type(f"Square{number}", (Square,), {}) for number in range(3)]
        def Square(board, position): return SQUARES[position % 3](board, position)
        """,
        r"`Square\d` on \d+% of runs, `Square\d` on",
    ),
    "spectral_norm": Cliff(
        "globals that keep changing",
        """
        def eval_A(i, j, real=eval_A):
            global busy
            busy = True
            del busy
            return real(abs(i), abs(j))
        """,
        "added to the globals",
    ),
    "float": Cliff(
        "a descriptor written in Python",
        """
        class Field:
            def __init__(self, slot): self.get, self.set = slot.__get__, slot.__set__
            def __get__(self, point, cls): return self.get(point)
            def __set__(self, point, value): self.set(point, value)
        Point.x = Field(Point.x)
        """,
        "Point.*descriptor",
    ),
    "hexiom": Cliff(
        "`__getattribute__`",
        "Done.__getattribute__ = lambda *arguments: object.__getattribute__(*arguments)",
        "Done.*(`__getattribute__`|getter)",
    ),
    "generators": Cliff("`__len__`", "Tree.__len__ = lambda self: 1", "Tree.*`__len__`"),
}


def run(options: Options) -> bool:
    table, found = Table("program", "cliff", "place", "first reason", box=None), 0
    names = chosen(options.only)
    for name in names:
        cliff = CLIFFS[name]
        module = source_of(name).replace("from __future__ import annotations", "")
        workload = f"for _ in range({_ROUNDS}):\n    exec({WORKLOADS[name]!r})"
        future = "from __future__ import annotations\n"
        reasons = _reasons(f"{future}{_HEAD}{module}\n{dedent(cliff.code)}\n{workload}\n", options)
        places = [at for at, each in enumerate(reasons, 1) if re.search(cliff.reason, each)]
        found += places[:1] == [1]
        table.add_row(name, cliff.kind, str(places[0]) if places else "none", reasons[0])
    Console(markup=False).print(table)
    print(f"the cliff is first in {found} of {len(names)}")
    return found >= GOAL * len(names)


def _reasons(source: str, options: Options) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "planted.py")).write_text(source)
        command = [sys.executable, "-m", "fuzzvm", "explain", "--json", str(script)]
        output = subprocess.check_output([*command, "--target", str(options.target.path)])
    record = json.loads(output)
    if record["profile_notes"]:
        sys.exit("\n".join(record["profile_notes"]))
    return [each["reason"] for each in record["costliest"]]
