"""Notes what the worker's two ways of using a site's counter give for a known function.

The program is not looked at. `targets.instruments` holds the notes against the right answers.
"""

from typing import Any

from fuzzvm.worker.adaptive import counter_constants
from fuzzvm.worker.counting import sites_in
from fuzzvm.worker.experiments import ProgramRun, note


def start(run: ProgramRun, runs: int) -> None:
    namespace: dict[str, Any] = {}
    exec("def add(value):\n    return value + value", namespace)
    add = namespace["add"]
    [site] = sites_in(add.__code__).values()
    sum(map(add, range(100)))
    note("unmissed", site.units[1] == counter_constants()[1])
    site.start_counting()
    sum(map(add, range(runs)))
    note("runs", site.stop_counting())
