"""The first steps for a long script, most of which is usually library code for its last lines."""

import ast
from collections.abc import Iterator
from itertools import takewhile

from fuzzvm.inputs.syntax import DEFINITIONS, FUNCTIONS, Edit, Parser, changed, walk
from fuzzvm.reduce.packages.loading import loaded_by
from fuzzvm.reduce.packages.pruning import (
    with_whole_functions,
    without_idle_code,
    without_unused_definitions,
)
from fuzzvm.reduce.passes import Reducer, generic, values
from fuzzvm.reduce.passes.reducer import code_lines, halvings
from fuzzvm.reduce.stage import Stage

_LONG = 300  # lines
_LITTLE_GAIN = 0.8
_LAST_FUNCTIONS = 2
_TRACING_SECONDS = 2.0


def trim(reducer: Reducer, parser: Parser, stage: Stage) -> None:
    """Make the script do less, and drop the code that no longer runs, for as long as that helps."""
    reducer.run_once(values.shorten_long_strings)
    while (before := code_lines(reducer.source)) > _LONG:
        reducer.run_once(_ask_for_less)
        reducer.run_once(_pass_nothing)
        reducer.run_once(_keep_only_definitions)
        reducer.run_once(generic.drop_unused_definitions)
        _drop_idle_code(reducer, parser, stage)
        if code_lines(reducer.source) > _LITTLE_GAIN * before:
            reducer.run_once(_empty_functions)
            _drop_idle_code(reducer, parser, stage)
        if code_lines(reducer.source) > _LITTLE_GAIN * before:
            return


def _ask_for_less(tree: ast.Module) -> Iterator[Edit]:
    """Drop statements and calls from the last functions, which usually drive the earlier ones."""
    functions = [each for each in walk(tree) if isinstance(each, FUNCTIONS)]
    for function in functions[-_LAST_FUNCTIONS:]:
        for statement in reversed(function.body):
            yield {statement: ()}
            if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Call):
                yield {statement.value: ast.Constant(None)}


def _pass_nothing(tree: ast.Module) -> Iterator[Edit]:
    """After the last definition, replace each argument that is itself a call with `()`."""
    script = takewhile(lambda each: not isinstance(each, DEFINITIONS), reversed(tree.body))
    for node in [each for statement in script for each in walk(statement)]:
        for argument in node.args if isinstance(node, ast.Call) else ():
            if isinstance(argument, ast.Call):
                yield {argument: ast.Tuple([], ast.Load())}


def _empty_functions(tree: ast.Module) -> Iterator[Edit]:
    """Replace the bodies of many functions at once with `pass`. Their callees may then go too."""
    functions = [each for each in walk(tree) if isinstance(each, FUNCTIONS)]
    for size in halvings(len(functions)):
        for end in range(len(functions), 0, -size):
            chunk = functions[max(0, end - size) : end]
            yield {each: changed(each, body=[ast.Pass()]) for each in chunk}


def _keep_only_definitions(tree: ast.Module) -> Iterator[Edit]:
    """Drop the statements that run at import. They keep definitions in use, and seldom matter."""
    last = max(
        (at for at, each in enumerate(tree.body) if isinstance(each, DEFINITIONS)), default=0
    )
    plain = *DEFINITIONS, ast.Import, ast.ImportFrom
    yield {
        each: ()
        for each in tree.body[:last]
        if not isinstance(each, plain)
        if not (isinstance(each, ast.Assign) and [*map(type, each.targets)] == [ast.Name])
    }


def _drop_idle_code(reducer: Reducer, parser: Parser, stage: Stage) -> None:
    sides, subject = (
        stage.within(stage.seconds + _TRACING_SECONDS).comparison,
        stage.subject(reducer.source),
    )
    if lines := loaded_by(sides.reference, subject, sides.limits).lines.get(subject.path):
        for whole in (False, True):
            if reducer.tree and (copy := parser.parse(reducer.source)):
                ran = with_whole_functions(copy, lines) if whole else lines
                without_idle_code(copy, ran)
                without_unused_definitions(copy)
                if reducer.attempt({reducer.tree: copy}):
                    break
