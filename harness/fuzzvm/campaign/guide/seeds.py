"""Makes programs out of scripts: those of the corpus, and the user's own."""

import ast
import hashlib
import random
from collections.abc import Sequence
from typing import NamedTuple

from fuzzvm.campaign.guide.script_edits import CAUGHT, MUTATORS, Material
from fuzzvm.compare import same
from fuzzvm.inputs.syntax import DEFINITIONS, Edit, Parser, changed, walk
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import COLD, WARM
from fuzzvm.targets.proofs import SEARCH_WARMUP
from fuzzvm.worker.protocol import Ending, Limits, Outcome, Program

_PARENTS = 6  # of one batch, since each has to be parsed
_LONG_LOOP = 100
# A VM engine takes a hundred times as long, but importing unittest alone takes 40 ms.
_LIMITS = Limits(seconds=0.15, output=1 << 16)
_SHALLOW = "import sys; sys.setrecursionlimit(150)"
_GUARDED = f"try:\n    pass\nexcept Exception as {CAUGHT}:\n    observe({CAUGHT})"
_REPEATED = "for _ in range(WARMUP):\n    pass"


class Mutant(NamedTuple):
    source: str
    tags: tuple[str, ...]


def flaw(runner: Runner, parser: Parser, source: str) -> str | None:
    """Why no mutant of this script would be of use on this target, if none would."""
    tree = _adapted(parser, source)
    if tree is None or (text := parser.unparse(tree, {})) is None:
        return f"it does not compile on Python {runner.target.release}"
    [(one, other)] = _run_twice(runner, [text])
    if (one.exception or "").startswith(("ImportError", "ModuleNotFoundError")):
        return "it imports something that the target does not have"
    return _misbehaviour(one, other)


def mutants(runner: Runner, seeds: Sequence[str], rng: random.Random, count: int) -> list[Mutant]:
    """Up to `count`. Each ends soon, and does the same under another recursion limit."""
    made = []
    with Parser(runner.target) as parser:
        sample = rng.sample(seeds, min(_PARENTS, len(seeds)))
        trees = [(source, tree) for source in sample if (tree := _adapted(parser, source))]
        for _ in range(count if trees else 0):
            (source, tree), (_, donor) = rng.choices(trees, k=2)
            (mutate,) = rng.choices([*MUTATORS], [*MUTATORS.values()])
            if text := parser.unparse(tree, mutate(Material(rng, parser, tree, donor))):
                digest = hashlib.sha256(source.encode(errors="replace")).hexdigest()[:8]
                tags = f"seed:{digest}", f"change:{mutate.__name__}"
                made.append(Mutant(text, tags))
    distinct = {each.source: each for each in made}
    runs = zip(distinct.values(), _run_twice(runner, [*distinct]), strict=True)
    return [mutant for mutant, outcomes in runs if not _misbehaviour(*outcomes)]


def _adapted(parser: Parser, source: str) -> ast.Module | None:
    """The script as a program: its loops go by `WARMUP`, and no exception or assertion ends it."""
    tree, guarded, repeated = map(parser.parse, (source, _GUARDED, _REPEATED))
    if tree is None or guarded is None or repeated is None:
        return None
    shortened = dict(_long_loops(tree))
    edit = {**shortened, **_without_future(parser, tree)}
    for node in walk(tree):
        if isinstance(node, ast.Assert):
            edit[node] = ast.Expr(ast.Call(ast.Name("observe", ast.Load()), [_told(node.test)], []))
    body: list[ast.stmt] = []
    for statement in tree.body:
        if isinstance(statement, (*DEFINITIONS, ast.Import, ast.ImportFrom)):
            body.append(statement)
            continue
        attempt = changed(guarded.body[0], body=[statement])
        needs_heat = not shortened and not isinstance(statement, ast.For | ast.While)
        body.append(changed(repeated.body[0], body=[attempt]) if needs_heat else attempt)
    text = parser.unparse(changed(tree, body=body), edit)
    return None if text is None else parser.parse(text)


def _without_future(parser: Parser, tree: ast.Module) -> Edit:
    """Lines are put before a program, so it cannot import from `__future__`. Quotes do the same."""
    imports = [each for each in tree.body if vars(each).get("module") == "__future__"]
    edit: dict[ast.AST, ast.AST] = {each: ast.Pass() for each in imports}
    if any(alias.name == "annotations" for each in imports for alias in vars(each)["names"]):
        for node in walk(tree):
            if hint := vars(node).get("annotation") or vars(node).get("returns"):
                text = parser.unparse(changed(tree, body=[ast.Expr(hint)]), {}) or "object"
                edit[hint] = ast.Constant(text.strip())
    return edit


def _told(test: ast.expr) -> ast.expr:
    """A mutant mostly fails an assertion on every engine, so its sides say more than its truth."""
    if isinstance(test, ast.Compare):
        return ast.Tuple([test.left, *test.comparators], ast.Load())
    return test


def _long_loops(tree: ast.Module) -> Edit:
    counts = [
        argument
        for node in walk(tree)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
        for argument in node.args
        if isinstance(argument, ast.Constant) and type(argument.value) is int
        if argument.value >= (_LONG_LOOP if node.func.id == "range" else 10 * _LONG_LOOP)
    ]
    return {count: ast.Name("WARMUP", ast.Load()) for count in counts}


def _run_twice(runner: Runner, sources: Sequence[str]) -> list[tuple[Outcome, Outcome]]:
    """The second time under another recursion limit."""
    engine = WARM if WARM in runner.abilities.engines else COLD
    programs = [
        Program(f"{first_line}\n{source}", SEARCH_WARMUP)
        for source in sources
        for first_line in ("", _SHALLOW)
    ]
    outcomes = [row[engine] for row in runner.run_batch([engine], programs, _LIMITS)]
    return list(zip(outcomes[::2], outcomes[1::2], strict=True))


def _misbehaviour(one: Outcome, other: Outcome) -> str | None:
    """A crash is as good as an end, but whether it is the tier's fault is for `compare`."""
    if one.ending not in (Ending.FINISHED, Ending.CRASH):
        return f"it meets the {one.ending} of a mutant"
    return None if same(one, other) else "it is not deterministic, or it recurses deeply"
