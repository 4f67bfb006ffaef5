"""What a generic run of each instruction costs beyond a hit, in ordinary instructions.

`explain` ranks sites by such prices. Each statement is timed on `cold` and on `warm`.
"""

from rich.console import Console
from rich.table import Table

from fuzzvm.costs import ranking
from fuzzvm.costs.timing import Stopwatch
from fuzzvm.targets import Runner, prove
from fuzzvm.targets.engines import COLD, WARM
from fuzzvm.worker.protocol import Limits, Script

from . import Options

_ROUNDS, _COPIES, _RUNS = 50_000, 20, 3
_PROGRAM = """\
class Plain:
    def __init__(self): self.x = 1
    def method(self): pass
class Hooked:
    def __bool__(self): return True
class Derived(Plain):
    def loop(self, plain, hooked, number, pair, items, length):
        for _ in range({rounds}):
{body}
Derived().loop(Plain(), Hooked(), 1, (1, 2), [1, 2], len)
"""
_ORDINARY, _ORDINARY_LENGTH = "x = plain.x + items[number] < length(pair)", 11
_STATEMENTS = {
    "BINARY_OP": "number + number",
    "CALL": "length(items)",
    "COMPARE_OP": "number < number",
    "LOAD_ATTR": "plain.x",
    "LOAD_GLOBAL": "Plain",
    "LOAD_SUPER_ATTR": "super(__class__, self).method",
    "STORE_ATTR": "plain.x = number",
    "STORE_SUBSCR": "items[number] = number",
    "TO_BOOL": "not number",
    "UNPACK_SEQUENCE": "x, y = pair",
}


def run(options: Options) -> bool:
    with Runner(prove(options.target)) as runner:

        def seconds(statement: str, engine: str) -> float:
            source = _PROGRAM.format(rounds=_ROUNDS, body=f"{' ' * 12}{statement}\n" * _COPIES)
            stopwatch = Stopwatch(runner, Script("/prices.py", source.encode()), Limits())
            for _ in range(_RUNS):
                stopwatch.time(engine)
            return min(stopwatch.timings[engine].runs)

        unit = seconds(_ORDINARY, WARM) / _ORDINARY_LENGTH
        rows = [
            (name, seconds(each, COLD) - seconds(each, WARM), ranking.price_of(name, 0, 1))
            for name, each in _STATEMENTS.items()
        ]
        hook = seconds("not hooked", WARM) - seconds("not plain", COLD)
    table = Table("instruction", "measured", "price", box=None)
    for name, lost, price in [*rows, ("a hook", hook, ranking.HOOK_PRICE)]:
        table.add_row(name, f"{lost / unit:.1f}", f"{price:.0f}")
    Console().print(table)
    print(f"an ordinary instruction takes {unit / _ROUNDS / _COPIES * 1e9:.2f} ns")
    return True
