"""Turns a tree into a module: the hot function around the round, and the runs of the schedule."""

from collections.abc import Callable, Iterator, Sequence

from fuzzvm.generate import library
from fuzzvm.generate.frame import Frame
from fuzzvm.generate.printing import indented, lines, text
from fuzzvm.generate.rewrites import HOMES, PROGRAM_REWRITES, REGIONS
from fuzzvm.generate.tree import BRANCH, CATCH, FRESH, GROUP, Block, Node, Tree, reads, walk

WARM = "<warm>"
"""A run that makes the loop hot. A statement in its body changes the row of inputs, and an operand
is what `ELSEWHERE` has."""
MIXED = "<mixed>"
"""As long a run, in which the usual row takes turns with one for each statement."""
OFTEN = "<often>"
"""Many short runs, which make the function hot rather than its loop."""
PROBE = "<probe>"
"""A short run: the usual row, one for each statement, and the usual again."""
ONCE = "<once>"
"""A run of one round."""
ELSEWHERE = "<elsewhere>"
"""A probe of what its operand makes of the hot function."""
RENEWED = "<renewed>"
"""As many warming runs as its operand says, each with a new copy of the hot code."""
DURING = "<during>"
"""Its body runs in the next run, once `tick` has been called as often as its operand says."""
STARVE = "<starve>"
"""Around a statement of the round in which an allocation fails, once `STARVED` has begun."""
DEEP, STARVED, OUTLIVED = "<deep>", "<starved>", "<outlived>"
RACE, RELEASE, CRAMPED, INTERRUPTED = "<race>", "<release>", "<cramped>", "<interrupted>"


def row_inputs(tree: Tree) -> list[str]:
    """The inputs that each round takes from its row, of which the optimizer knows nothing."""
    moved = {each.name for each in tree.rewrites if each.form in HOMES}
    used = reads(tree.round)
    return [
        each.name
        for each in tree.setup
        if each.name[:1] == "v" and each.name in used
        if each.form == FRESH or each.name not in moved
    ]


def source(tree: Tree) -> str:
    """A module that expects `WARMUP` and `observe` among its globals."""
    frame = Frame(tree, row_inputs(tree))
    for mark in tree.rewrites:
        if mark.form not in HOMES:
            PROGRAM_REWRITES[mark.form](frame, mark)
        elif mark.name not in frame.row:
            HOMES[mark.form](frame, mark)
    setup = [line for statement in tree.setup for line in lines(statement)]
    round = _block(frame, tree.round, set())
    runs = _Runs(frame, any("seen." in line for line in setup)).lines()
    if frame.cleanup:
        runs = ["try:", *indented(runs), "finally:", *indented(frame.cleanup)]
    body = [*frame.prelude, *setup, *frame.definitions, *frame.function(round), *runs]
    code = "\n".join(body)
    return "\n".join([*map(library.DEFINITIONS.__getitem__, library.needed_by(code)), code, ""])


def _block(frame: Frame, block: Block, later: set[str]) -> list[str]:
    """`later` holds the variables that are read after it."""
    made: list[str] = []
    for at, statement in enumerate(block):
        if statement.form == BRANCH:
            return [*made, text(statement), *indented(_block(frame, block[at + 1 :], later))]
        if not statement.is_mark:
            made += lines(statement)
            continue
        after = later.union(reads(block[at + 1 :]))
        body = _block(frame, statement.body, after)
        if statement.form == GROUP:
            made += body
        elif statement.form == CATCH:
            handler = f"    {statement.name} = {frame.caught}"
            made += "try:", *indented(body), "except Exception as e:", handler
        elif statement.form == STARVE:
            skipped = text(statement.operands[0])
            made += f"memory[0]({skipped}, {skipped} + 1)", "try:", *indented(body)
            made += "finally:", "    memory[1]()"
        else:
            made += REGIONS[statement.form](frame, statement, body, after)
    return made


class _Runs:
    def __init__(self, frame: Frame, has_side_effects: bool) -> None:
        self._frame, self._tree = frame, frame.tree
        self._fresh = {e.name: text(e.operands[0]) for e in self._tree.setup if e.form == FRESH}
        self._is_fresh = any(name in self._fresh for name in frame.row)
        self._traced = False
        self._reports = has_side_effects

    def lines(self) -> list[str]:
        made = [line for each in self._tree.schedule for line in self._lines(each)]
        if any("hot.__builtins__" in each.form for each in walk(self._tree.schedule)):
            self._frame.prelude.append("saved = vars(builtins), dict(vars(builtins))")
            self._frame.cleanup.append("saved[0].update(saved[1])")
        return made

    def _lines(self, statement: Node) -> Iterator[str]:
        form, operands, body = statement[:3]
        if any(each.tag.startswith("instrument:") for each in (statement, *body)):
            self._traced = True
        if not statement.is_mark:
            yield from lines(statement)
        elif form == DURING:
            name = self._function("change", "", body)
            yield f"pending[:] = [{name}] + [int] * ({text(operands[0])})"
        elif form == RENEWED:
            yield f"for _ in range({text(operands[0])}):"
            yield "    hot.__code__ = hot.__code__.replace()"
            yield f"    {self._run(Node(WARM))}"
        elif form in _ENDINGS:
            yield from _ENDINGS[form](self, statement)
        elif self._traced:
            yield f"observe(({self._run(statement)}, untrace(), seen))"
            yield "seen.clear()"
            self._traced = False
        elif self._reports:
            yield f"observe(({self._run(statement)}, seen))"
            yield "seen.clear()"
        else:
            yield f"observe({self._run(statement)})"

    def _run(self, mark: Node) -> str:
        frame, usual = self._frame, self._row()
        rows = [self._row(each) for each in mark.body]
        if mark.form == OFTEN:
            return f"[{frame.call(self._times([usual], '2'))} for _ in range(WARMUP)][-1:]"
        if mark.form == WARM:
            return frame.call(self._times(rows or [usual], "WARMUP"), *mark.operands)
        if mark.form == ONCE:
            return frame.call(f"[{usual}]")
        if mark.form == MIXED:
            return frame.call(self._times([usual, *rows], "WARMUP"))
        short = f"[{', '.join([usual, *rows, usual])}]" if rows else self._times([usual], "4")
        return frame.call(short, *mark.operands)

    def _row(self, change: Node | None = None) -> str:
        cells = {name: self._fresh.get(name, name) for name in self._frame.row}
        if change and change.name in cells:
            cells[change.name] = text(change.operands[0])
        row = ", ".join(cells.values()) or "0"
        return f"({row})" if len(cells) > 1 or row.startswith("lambda") else row

    def _times(self, rows: Sequence[str], count: str) -> str:
        if not self._is_fresh:
            return f"[{', '.join(rows)}] * {count}"
        if len(rows) == 1:
            return f"[{rows[0]} for _ in range({count})]"
        return f"[row for _ in range({count}) for row in ({', '.join(rows)})]"

    def _function(self, stem: str, parameters: str, body: Block) -> str:
        """It is defined before the first run, since a new global may invalidate executors."""
        name = self._frame.new_name(stem)
        code = [f"global {each.name}" for each in body if each.name]
        code += [line for each in body for line in lines(each)]
        self._frame.definitions += f"def {name}({parameters}):", *indented(code)
        return name

    def _last_run(self, count: str) -> str:
        return f"lambda: {self._frame.call(self._times([self._row()], count))}"

    def _store(self, place: Node) -> str:
        if place.operands:
            return self._function("store", "value", (place._replace(form=f"{place.form} = value"),))
        return self._function("store", "value", (Node("r = value", name=place.form),))

    def deep(self, mark: Node) -> Iterator[str]:
        yield f"observe(overflows({self._last_run('2')}, {text(mark.operands[0])}))"

    def cramped(self, mark: Node) -> Iterator[str]:
        yield f"observe(across_chunks({self._last_run('2')}))"

    def interrupted(self, mark: Node) -> Iterator[str]:
        run = f"lambda rows: {self._frame.call('rows')}"
        yield f"observe(interruptible({run}, [{self._row()}] * 200_000))"

    def starved(self, mark: Node) -> Iterator[str]:
        yield f"observe(survives({self._last_run('24')}, {text(mark.operands[0])}))"

    def outlived(self, mark: Node) -> Iterator[str]:
        yield f"observe(outlives({self._last_run('4')}, {self._store(mark.operands[0])}))"

    def race(self, mark: Node) -> Iterator[str]:
        place, new = mark.operands
        arguments = self._last_run("200"), self._store(place), f"lambda: {text(place)}", text(new)
        yield f"observe(races({', '.join(arguments)}))"

    def release(self, mark: Node) -> Iterator[str]:
        """An instance keeps its class alive, so classes and functions stand for all."""
        named = [each for each in self._tree.setup if each.name]
        watched = [each.name for each in named if each.form.endswith(":")]
        if any("Token()" in each.form for each in walk(sum(self._tree, ()))):
            watched.append("Token")
        self._frame.definitions.append(f"watched = [*map(weakref.ref, [{', '.join(watched)}])]")
        names = dict.fromkeys([*watched, *(each.name for each in named), *self._frame.globals])
        yield " = ".join([*names, "hot", "None"])
        yield "observe(survivors(watched))"


_ENDINGS: dict[str, Callable[[_Runs, Node], Iterator[str]]] = {
    DEEP: _Runs.deep,
    CRAMPED: _Runs.cramped,
    INTERRUPTED: _Runs.interrupted,
    STARVED: _Runs.starved,
    OUTLIVED: _Runs.outlived,
    RACE: _Runs.race,
    RELEASE: _Runs.release,
}
