"""Notes how the JIT fails the program's loops, and the executors that nothing can enter any more.

Each loop starts its rounds with `__tick__(LINE)`. That is called through C, so no trace enters it.
"""

import ast
import dis
import gc
import sys
from collections import Counter
from functools import partial
from itertools import takewhile
from types import CodeType

from fuzzvm.worker.adaptive import executors_from, nested
from fuzzvm.worker.counting import Site
from fuzzvm.worker.executor_layout import layout
from fuzzvm.worker.executors import is_entered
from fuzzvm.worker.experiments import ProgramRun, call, note
from fuzzvm.worker.loops import Loop

_TICK = "__tick__"
_MOST_CODES = 32  # of one loop; beyond that, starting afresh would take all the time
_LOOPS = ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp


class _AddTicks(ast.NodeTransformer):
    def __init__(self) -> None:
        self.innermost: set[int] = set()

    def visit_For(self, node: ast.For | ast.While) -> ast.AST:
        inside = (each for statement in node.body for each in ast.walk(statement))
        if not any(isinstance(each, _LOOPS) for each in inside):
            self.innermost.add(node.lineno)
        self.generic_visit(node)
        tick = ast.Expr(call(_TICK, ast.Constant(node.lineno)))
        node.body.insert(0, ast.copy_location(tick, node.body[0]))
        return node

    visit_While = visit_For


def start(run: ProgramRun) -> None:
    layout()  # now, and not in the midst of the program's first loop
    loops: dict[int, Loop] = {}
    codes: Counter[int] = Counter()
    ticks, caller = _AddTicks(), sys._getframe

    def tick(line: int) -> None:
        frame, loop = caller(1), loops.get(line)
        try:
            if loop and loop.code is frame.f_code:
                loop.round()
            elif codes[line] < _MOST_CODES:
                codes[line] += 1
                loops[line] = Loop(frame.f_code, frame.f_lasti, line in ticks.innermost)
                loops[line].round()
        except Exception as error:  # which the program might swallow
            note("failed", repr(error))
            raise

    def finish() -> None:
        for line, loop in loops.items():
            for kind, site, *facts in loop.faults():
                if (ordinal := _ordinal(run.code, site)) is not None and not _is_of_a_tick(site):
                    place = line, loop.code.co_qualname, loop.rounds, site.name, site.line, ordinal
                    note("loop", kind, *place, *facts)
                    note("ticked", ast.unparse(run.tree))
        loops.clear()
        note("orphans", _orphans())

    run.rewrite(ticks, **{_TICK: partial(tick)})
    run.afterwards.append(finish)


def _ordinal(module: CodeType, site: Site) -> int | None:
    """Return how many instructions with the site's name come before it in the module."""
    listings = ((code, dis.get_instructions(code)) for code in nested(module))
    alike = [
        (c, each.offset) for c, listing in listings for each in listing if each.opname == site.name
    ]
    return alike.index(key) if (key := (site.code, site.offset)) in alike else None


def _is_of_a_tick(site: Site) -> bool:
    up_to_it = [each for each in dis.get_instructions(site.code) if each.offset <= site.offset]
    statement = takewhile(lambda each: each.opname != "POP_TOP", reversed(up_to_it))
    return any(each.argval == _TICK for each in statement)


def _orphans() -> int:
    """Return how many executors are still valid although no code leads to them."""
    gc.collect()
    built = [each for each in gc.get_objects() if type(each).__name__ == "uop_executor"]
    reachable = {id(each) for root in filter(is_entered, built) for each in executors_from(root)}
    return sum(each.is_valid() and id(each) not in reachable for each in built)
