"""CPython's executors, to stand under the lines that they start at."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import wrap

from fuzzvm.deopts.executors import Executor, Trace
from fuzzvm.report.text import printable

_WIDTH = 84


def by_line(
    executors: Sequence[Executor], traces: Sequence[Trace], *, whole: bool
) -> dict[int, list[str]]:
    """For the script's own lines. `whole` adds the micro-ops."""
    own = groupby((each for each in executors if not each.module), lambda each: each.line)
    remarks = {line: [*_about([*group], whole)] for line, group in own}
    for each in traces:
        said = f"invalidated x{each.count:,}, since {each.lost} changed" if each.lost else "a trace"
        remarks.setdefault(each.line, []).append(printable(f"vm-jit: {said}"))
    return remarks


def of_packages(executors: Sequence[Executor], *, whole: bool) -> Iterator[str]:
    theirs = (each for each in executors if each.module)
    for (module, line), group in groupby(theirs, lambda each: (each.module, each.line)):
        yield printable(f"{module}:{line}")
        yield from (f"  {text}" for text in _about([*group], whole))


def _about(executors: Sequence[Executor], whole: bool) -> Iterator[str]:
    if lost := sum(each.invalidated for each in executors):
        yield f"executors invalidated: {lost}"
    for executor in executors:
        if executor.invalidated and not whole:
            continue
        yield f"{'invalidated ' * executor.invalidated}executor of {len(executor.uops)} micro-ops"
        yield from wrap(
            " ".join(executor.uops) * whole, _WIDTH, initial_indent="    ", subsequent_indent="    "
        )
        for each in executor.exits if not executor.invalidated else ():
            if each.taken != 0:
                often = "until it was hot" if each.taken is None else f"x{each.taken:,}"
                where = f" of {each.function}" * (each.function != executor.function)
                yield printable(f"    left at {each.guard} for line {each.line}{where}, {often}")
