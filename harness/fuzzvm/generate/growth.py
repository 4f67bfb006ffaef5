"""Grows whole programs: afresh, or from the trees of earlier ones."""

import pickle
import random
from contextlib import suppress
from functools import lru_cache
from itertools import count

from fuzzvm.generate.draft import Draft
from fuzzvm.generate.inspection import builtin_type
from fuzzvm.generate.layout import source
from fuzzvm.generate.reduction import repaired
from fuzzvm.generate.requests import Avoided, Grown, Request
from fuzzvm.generate.rewrites import GROUPS, INPUT_HOMES, REGION_MARKS
from fuzzvm.generate.sandbox import Failed, Unfit
from fuzzvm.generate.schedule import add_schedule
from fuzzvm.generate.similar import Original, similar
from fuzzvm.generate.steps import add_step, toward
from fuzzvm.generate.tables import result_table  # the import also adds to the steps
from fuzzvm.generate.tree import (
    BRANCH,
    CATCH,
    FRESH,
    GROUP,
    LOG,
    Block,
    Node,
    Tree,
    is_variable,
    reads,
    tags,
    transform,
    walk,
)

_STEPS = 1, 1, 2, 2, 2, 3, 3, 4, 5
_RESULT_TABLES = 0.12  # of fresh rounds; more would crowd out those with classes and functions
_MAX_STATEMENTS = 12
_REDRAWS = 4
_PICKLE_PROTOCOL = 5  # which every harness knows


def grow(request: Request, avoided: Avoided | None = None) -> Grown:
    """Runs what it makes, so this belongs in a confined process of the target's."""
    rng = random.Random(f"{request.seed}/{request.sibling}")
    for redraws in count():
        with suppress(Failed, Unfit):
            tree = _finish(Draft(rng), request)
            found = tags(tree)
            chances = [chance for wanted, chance in (avoided or {}).items() if wanted <= found]
            if redraws >= _REDRAWS or rng.random() >= max(chances, default=0):
                return Grown(source(tree), found, pickle.dumps(tree, _PICKLE_PROTOCOL))
        if redraws:  # the fault is in the round
            request = Request(f"{request.seed}+", steps=request.steps)
    raise AssertionError


def _finish(draft: Draft, request: Request) -> Tree:
    parent = request.parent
    is_aimed = parent and request.aim
    start = parent if parent and is_aimed else _round(request._replace(sibling=0))
    if not start.round:
        raise Unfit
    draft.setup[:], draft.round[:], draft.last_number = start.setup, start.round, _last(start)
    draft.replay()
    if is_aimed:
        draft.rewrites[:] = start.rewrites
    else:
        _add_rewrites(draft, parent.rewrites if parent else ())
    add_schedule(draft, request.aim)
    return draft.tree()


@lru_cache(maxsize=8)
def _round(request: Request) -> Tree:
    """A tree with only a setup and a round."""
    draft = Draft(rng := random.Random(request.seed))
    parent, donor = request.parent, request.donor
    try:
        if parent:
            _inherit(draft, parent, mutate=True)
        if donor:
            _inherit(draft, _grafted(draft, donor), mutate=False)
        if request.wanted:
            toward(draft, request.wanted)
        if not (draft.round or request.steps) and draft.chance(_RESULT_TABLES):
            result_table(draft)
        steps = rng.randint(0, 2) if draft.round else rng.choice(_STEPS)
        for _ in range(request.steps or steps):
            if len(draft.round) < _MAX_STATEMENTS:
                add_step(draft)
    except (Failed, Unfit):
        return Tree()
    return repaired(draft.tree())


def _last(tree: Tree) -> int:
    """The highest number in a name."""
    names = [each.name for each in walk(tree.setup + tree.round)]
    return max([int(name[1:]) for name in names if name and is_variable(name)], default=0)


def _inherit(draft: Draft, parent: Tree, *, mutate: bool) -> None:
    """Take what still runs of the parent's setup and round. A mutant leaves out or swaps some."""
    draft.last_number = max(draft.last_number, _last(parent))
    for statement in parent.setup:
        with draft.attempt():
            draft.define(statement)
            if mutate and statement.name[:1] == "v" and draft.chance(0.15):
                with draft.attempt():
                    _swap_input(draft)
    for statement in _without_regions(parent.round):
        if not (mutate and draft.chance(0.1)):
            with draft.attempt():
                if not draft.sandbox.run(statement):
                    raise Unfit
                draft.round.append(statement)
                if statement.form not in (CATCH, GROUP) and "Fuse" not in str(statement):
                    names = [*reads([statement]), statement.name]
                    draft.variables += [n for n in names if n[:1] == "v" and _is_usable(draft, n)]


def _is_usable(draft: Draft, name: str) -> bool:
    return name not in draft.variables and name in draft.sandbox.names


def _swap_input(draft: Draft) -> None:
    """The latest definition gives way to one of something similar."""
    old = draft.setup[-1]
    held = draft.bind("g", old.operands[0])
    value = similar(draft, Original(held, draft.value(held)))
    draft.define(old._replace(operands=(value,), tag=""))
    draft.setup.remove(old)


def _without_regions(block: Block) -> list[Node]:
    flat = []
    for each in block:
        is_region = each.is_mark and each.form not in (CATCH, GROUP)
        flat += _without_regions(each.body) if is_region else [each]
    return flat


def _grafted(draft: Draft, donor: Tree) -> Tree:
    """The donor under new names, with values of the draft's for its inputs of the same types."""
    offset, names = draft.last_number, draft.sandbox.names
    joined: dict[str, str] = {}
    for statement in donor.setup:
        type_name = statement.tag.removeprefix("value:builtin/")
        alike = [n for n in draft.variables if builtin_type(names[n]).__name__ == type_name]
        if alike and draft.chance(0.7):
            joined[statement.name] = draft.rng.choice(alike)

    def renamed(name: str) -> str:
        return f"{name[0]}{int(name[1:]) + offset}" if is_variable(name) else name

    def rename(each: Node) -> Node:
        return each._replace(form=renamed(each.form), name=renamed(each.name))

    def join(each: Node) -> Node:
        return Node(joined[each.form]) if each.form in joined else rename(each)

    return Tree(transform(donor.setup, rename), transform(donor.round, join))


def _add_rewrites(draft: Draft, inherited: Block) -> None:
    rng, used = draft.rng, reads(draft.round)
    homes = {each.name: each.form for each in inherited if each.form != "<cell>"}
    # Most rules need all of their operands known, or none, so inputs tend to share a home.
    usual = INPUT_HOMES.draw(rng)
    for name in [name for name in used if name[0] == "v"]:
        definition = draft.definition(name)
        if definition is None:
            home = "<global>" if draft.chance(0.01) else ""
        else:
            home = usual if "unbound" not in usual and draft.chance(0.6) else INPUT_HOMES.draw(rng)
            home = homes.get(name, "") if inherited and draft.chance(0.6) else home
            if definition.form == FRESH or (home == "<constant>" and reads([definition])):
                home = ""
        if home:
            draft.rewrites.append(Node(home, name=name, tag=f"home:{home.strip('<>')}"))
        elif draft.chance(0.04):
            draft.rewrites.append(Node("<cell>", name=name, tag="home:cell"))
    for group, (chance, rewrites) in GROUPS.items():
        if draft.chance(chance):
            name = rng.choice([*rewrites])
            draft.rewrites.append(Node(f"<{group} {name}>", tag=f"{group}:rewritten/{name}"))
    while draft.round and draft.chance(0.3):
        _add_region(draft)


def _add_region(draft: Draft) -> None:
    """A branch holds the rest of the round, so a region with one does too."""
    round, mark = draft.round, REGION_MARKS.draw(draft.rng)
    start = draft.rng.choice([at for at, each in enumerate(round) if each.form != LOG] or [0])
    end = draft.rng.randint(start + 1, len(round))
    if any(each.form == BRANCH for each in walk(round[start:end])):
        end = len(round)
    tag = "region:" + mark.strip("<>").replace(" ", "/")
    is_function = mark.startswith("<callee") and "method" not in mark and "init" not in mark
    name = draft.name("f") if is_function else ""
    round[start:end] = [Node(mark, (), tuple(round[start:end]), name, tag)]
