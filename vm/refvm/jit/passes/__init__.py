"""The optimizer. Each pass reads one graph and writes another, and each can be switched off."""

from collections.abc import Callable

from ..ir import Graph, verify
from . import borrow, dead, fold, guards, promote, types
from .rewriting import Context

__all__ = ["PASSES", "Context", "optimize"]

# In this order: promotion needs the guards that later passes remove, folding needs the forms that
# types give, and borrowing removes releases that would make guards look necessary.
PASSES: dict[str, Callable[[Graph, Context], Graph]] = {
    "promote": promote.run,
    "types": types.run,
    "fold": fold.run,
    "borrow": borrow.run,
    "guards": guards.run,
    "dead": dead.run,
}


def optimize(graph: Graph, context: Context) -> Graph:
    for name, run in PASSES.items():
        if getattr(context.settings, name):
            graph = run(graph, context)
            if context.settings.paranoid:
                verify(graph)
    verify(graph)
    return graph
