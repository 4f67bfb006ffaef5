"""Shrinks Python source while a predicate holds. Knows nothing of engines.

A pass is a function from a syntax tree to the edits that it proposes. It runs nothing.
"""

from fuzzvm.reduce.passes import generic, inlining, values
from fuzzvm.reduce.passes.reducer import Pass, Reducer

COARSE: tuple[Pass, ...] = (
    generic.drop_unused_definitions,
    generic.drop_clusters,
    generic.drop_statements,
)
"""These only delete, so what is left is the author's own code."""

STRUCTURAL: tuple[Pass, ...] = (
    inlining.keep_last_results,
    inlining.drop_parameters,
    inlining.inline_functions,
    inlining.inline_variables,
    generic.unwrap_blocks,
    generic.drop_unused_definitions,
)
"""Much of what these propose is accepted, and leaves the others less to try."""

FINE: tuple[Pass, ...] = (
    inlining.keep_last_results,
    values.simplify_loops,
    generic.unwrap_blocks,
    generic.drop_statements,
    inlining.unwrap_exec,
    inlining.drop_parameters,
    generic.drop_elements,
    generic.hoist_expressions,
    inlining.inline_functions,
    inlining.inline_variables,
    inlining.unroll_loops,
    inlining.merge_classes,
    values.simplify_values,
    values.widen_handlers,
    values.drop_string_lines,
)

__all__ = ["COARSE", "FINE", "STRUCTURAL", "Pass", "Reducer"]
