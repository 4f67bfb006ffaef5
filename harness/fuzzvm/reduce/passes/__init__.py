"""Shrinks Python source while a predicate holds. Knows nothing of engines.

A pass is a function from a syntax tree to the edits that it proposes. It runs nothing.
"""

from fuzzvm.reduce.passes import generic, idioms, inlining, values
from fuzzvm.reduce.passes.reducer import Pass, Reducer

COARSE: tuple[Pass, ...] = (
    generic.drop_unused_definitions,
    generic.drop_clusters,
    generic.drop_statements,
)
"""These passes only delete, so what is left is the author's own code."""

STRUCTURAL: tuple[Pass, ...] = (
    inlining.keep_last_results,
    inlining.drop_parameters,
    inlining.inline_functions,
    inlining.inline_variables,
    generic.unwrap_blocks,
    generic.drop_unused_definitions,
)
"""These passes go early, since most of their edits succeed and leave the others less to try."""

FINE: tuple[Pass, ...] = (
    inlining.keep_last_results,
    generic.with_orphans(values.simplify_loops),
    generic.unwrap_blocks,
    generic.drop_statements,
    generic.with_orphans(idioms.drop_async),
    generic.with_orphans(idioms.assert_plainly),
    inlining.unwrap_exec,
    inlining.drop_parameters,
    generic.join_lines,
    idioms.pick_items,
    idioms.spread_displays,
    inlining.unroll_comprehensions,
    generic.with_orphans(idioms.forward_stores),
    generic.with_orphans(idioms.delete_by_name),
    generic.drop_elements,
    generic.hoist_expressions,
    inlining.inline_functions,
    inlining.inline_variables,
    inlining.merge_variables,
    idioms.define_in_place,
    idioms.spell_out_names,
    inlining.unroll_loops,
    inlining.lift_methods,
    inlining.merge_classes,
    values.simplify_values,
    values.widen_handlers,
    values.drop_string_lines,
)

__all__ = ["COARSE", "FINE", "STRUCTURAL", "Pass", "Reducer"]
