"""Rewrites that keep what a program means, and change how it is compiled.

A rewrite is a mark in the tree, which `layout` hands to one of these functions. So the sandbox
can ignore it, and the reducer can take it off again.
"""

import re
from collections.abc import Callable
from functools import partial

from fuzzvm.generate.choices import Table
from fuzzvm.generate.frame import Frame, Lines
from fuzzvm.generate.printing import indented, text
from fuzzvm.generate.tree import ASSIGN, Node, reads, transform, walk

Rewrite = Callable[[Frame, Node], None]
Region = Callable[[Frame, Node, Lines, set[str]], Lines]
"""Of the mark, the lines of its body, and the variables that are read after it."""


# Where a variable lives. An input that none of these moves comes with each row.


def _is_input(frame: Frame, name: str) -> bool:
    return any(each.name == name for each in frame.tree.setup)


def as_global(frame: Frame, mark: Node) -> None:
    frame.globals.append(mark.name)
    if not _is_input(frame, mark.name):
        frame.entry.insert(0, f"global {mark.name}")


def as_argument(frame: Frame, mark: Node) -> None:
    frame.arguments.append(mark.name)


def as_constant(frame: Frame, mark: Node) -> None:
    frame.top += [text(each) for each in frame.tree.setup if each.name == mark.name]


def as_free_variable(frame: Frame, mark: Node) -> None:
    frame.captured = [*(frame.captured or ()), mark.name]


def as_maybe_unbound(frame: Frame, mark: Node, condition: str = "rows") -> None:
    frame.entry += f"if {condition}:", f"    {mark.name} = get_{mark.name}()"
    frame.definitions.append(f"get_{mark.name} = lambda: {mark.name}")


def as_cell(frame: Frame, mark: Node) -> None:
    frame.entry.append(f"capture = lambda: {mark.name}")


HOMES: dict[str, Rewrite] = {
    "<global>": as_global,
    "<argument>": as_argument,
    "<constant>": as_constant,
    "<free>": as_free_variable,
    "<maybe_unbound>": as_maybe_unbound,
    "<unbound>": partial(as_maybe_unbound, condition="not rows"),
}
INPUT_HOMES = Table(
    {"": 9, "<global>": 8, "<constant>": 2.5, "<argument>": 1, "<free>": 0.7}
    | {"<maybe_unbound>": 0.2, "<unbound>": 0.06}
)


# The whole program.


def _loop(*header: str) -> Rewrite:
    """The last line of `header` opens the block for the round, or is in it already."""

    def loop(targets: str, body: Lines) -> Lines:
        lines = [line.format(targets) for line in header]
        last = lines[-1]
        margin = " " * (len(last) - len(last.lstrip()) + 4 * last.endswith(":"))
        return lines + [margin + line for line in body]

    return lambda frame, mark: setattr(frame, "loop", loop)


def _resumed(driver: str) -> Rewrite:
    return lambda frame, mark: setattr(frame, "driver", driver)


def _awaiting(header: str) -> Rewrite:
    """The loop is in a coroutine, and each round under `header`, if there is one."""

    def rewrite(frame: Frame, mark: Node) -> None:
        frame.driver, frame.is_async, frame.around = "finish(gather({}))", True, header

    return rewrite


def _padded(entry: str = "", top: str = "") -> Rewrite:
    def rewrite(frame: Frame, mark: Node) -> None:
        frame.entry += [entry] * bool(entry)
        frame.top += [top] * bool(top)

    return rewrite


def _collector(*setup: str) -> Rewrite:
    def rewrite(frame: Frame, mark: Node) -> None:
        frame.definitions += "thresholds = gc.get_threshold()", *setup
        frame.cleanup += "gc.set_threshold(*thresholds)", "gc.callbacks.clear()"

    return rewrite


def split_lines(lines: Lines, *, at_spaces: bool = False) -> Lines:
    """Put the value of each assignment on a line of its own, or each of its words."""
    made = []
    for line in lines:
        match = re.fullmatch(r"( *)(\S+ \S*= )(.+)", line)
        if match and "=" not in match[3] and match[3] != "(":
            margin, start, value = match.groups()
            words = value.split(" ") if at_spaces and not {*"\"'"} & {*value} else [value]
            made += [f"{margin}{start}(", *(f"{margin}    {word}" for word in words), f"{margin})"]
        else:
            made.append(line)
    return made


def head_start(frame: Frame, mark: Node) -> None:
    """The first rounds are empty, so the loop is traced before the loops inside it, and with them.

    That changes the number of answers, but on every engine alike.
    """
    frame.definitions.append("lead = [0] * 3")
    frame.has_head_start = True


def private_builtins(frame: Frame, mark: Node) -> None:
    frame.prelude.append("__builtins__ = dict(vars(builtins))")


def made_by_function(frame: Frame, mark: Node) -> None:
    frame.captured = frame.captured or []


LAST_ANSWERS = "<last answers>"
"""For a reduced program, whose reproducer should not have to spell out every round."""
_EAGER = "gc.set_threshold(5, 10**6, 10**6)"
# By group: its chance, and its rewrites, of which a program gets one.
GROUPS: dict[str, tuple[float, dict[str, Rewrite]]] = {
    "loop": (
        0.35,
        {
            "range": _loop("for i in range(rows.__len__()):", "    {} = rows[i]"),
            "while": _loop(
                "i, n = 0, rows.__len__()", "while i < n:", "    {} = rows[i]", "    i += 1"
            ),
            "tuple": _loop("for {} in (*rows,):"),
            "popping": _loop("rows.reverse()", "while rows:", "    {} = rows.pop()"),
            "generator": _loop("for {} in passing(rows):"),
            "delegating": _loop("for {} in in_pieces(rows, (3, 3, 3, 3, 3, 3, 1, 0, 2, 0)):"),
            "nested": _loop(
                "for i in range(0, rows.__len__(), 4):", "    for {} in rows[i:i + 4]:"
            ),
            "handling": _loop(
                "try:", "    raise OSError", "except OSError:", "    for {} in rows:"
            ),
        },
    ),
    "resumed": (
        0.13,
        {
            "by_loop": _resumed("for _ in {}: pass"),
            "by_builtin": _resumed("[*{}]"),
            "by_delegation": _resumed("for _ in relay({}): pass"),
            "by_coroutine": _awaiting(""),
            "awaiting": _awaiting("if await wait(Pause(())) is not None:"),
            "async_with": _awaiting("async with AsyncContext():"),
            "async_for": _awaiting("async for _ in stream((0,)):"),
        },
    ),
    "size": (
        0.07,
        {
            "long_body": _padded("pad = 1", "; ".join(["pad = -pad"] * 90)),
            "long_jump": _padded(top="if log is None: pad = " + " + ".join(["log"] * 90)),
            "some_locals": _padded(" = ".join(f"pad{n}" for n in range(14)) + " = 0"),
            "many_locals": _padded(" = ".join(f"pad{n}" for n in range(260)) + " = 0"),
            "many_names": _padded("if log is None: log" + "".join(f".pad{n}" for n in range(130))),
            "deep_stack": _padded(top="pad = " + "(log, " * 12 + "0" + ")" * 12),
        },
    ),
    "lines": (
        0.15,
        {
            "value": lambda frame, _: setattr(frame, "edit", split_lines),
            "words": lambda frame, _: setattr(frame, "edit", partial(split_lines, at_spaces=True)),
        },
    ),
    "collector": (
        0.04,
        {
            "eager": _collector(_EAGER),
            "always_due": _collector("gc.callbacks.append(pressure)", _EAGER, "gc.collect(0)"),
        },
    ),
    "errors": (0.4, {"in_full": lambda frame, _: setattr(frame, "caught", "e")}),
    "handler": (0.05, {"outside": lambda frame, _: setattr(frame, "has_handler_in_loop", False)}),
    "start": (0.25, {"early": head_start}),
    "builtins": (0.03, {"private": private_builtins}),
    "function": (0.1, {"nested": made_by_function}),
}
PROGRAM_REWRITES: dict[str, Rewrite] = {
    "<cell>": as_cell,
    LAST_ANSWERS: lambda frame, _: setattr(frame, "returned", "log[-8:]"),
    **{f"<{g} {name}>": each for g, (_, group) in GROUPS.items() for name, each in group.items()},
}


# Some statements of the round.


def _variables(frame: Frame, mark: Node, later: set[str]) -> tuple[list[str], list[str]]:
    """Those that the body needs from the hot function, and those that it has to give back."""
    bound = [each.name for each in walk(mark.body) if each.name[:1] == "v"]
    needed = [name for name in reads(mark.body) if name[0] == "v" and name not in bound]
    taken = [name for name in needed if name not in frame.globals]
    return taken, [name for name in dict.fromkeys(bound) if name in later]


def _callee(header: str, call: str, ending: str = "return {results}") -> Region:
    """`header` and `call` have the callee's name, its parameters, and those as keywords."""

    def region(frame: Frame, mark: Node, body: Lines, later: set[str]) -> Lines:
        taken, given = _variables(frame, mark, later)
        fields = {
            "name": mark.name or frame.new_name("callee"),
            "taken": ", ".join([*taken, "log"]),
            "keywords": ", ".join(f"{name}={name}" for name in [*taken, "log"]),
            "results": ", ".join(given) or "None",
            "targets": ", ".join(given) or "_",
        }
        *outer, inner = header.format(**fields).split("\n")
        code = [inner, *indented([*body, ending.format(**fields)])]
        frame.definitions += [*outer, *indented(code)] if outer else code
        return call.format(**fields).split("\n")

    return region


def closure(frame: Frame, mark: Node, body: Lines, later: set[str]) -> Lines:
    _, given = _variables(frame, mark, later)
    ending = f"return {', '.join(given) or None}"
    return [
        "def inner(log):",
        *indented([*body, ending]),
        f"{', '.join(given) or '_'} = inner(log)",
    ]


def _comprehension(form: str) -> Region:
    """For one assignment. One of its variables is handed to it as the comprehension's own, `w`."""

    def region(frame: Frame, mark: Node, body: Lines, later: set[str]) -> Lines:
        first = mark.body[0]
        names = [name for name in reads([first]) if name[0] == "v"]
        if first.form != ASSIGN or not names or ":=" in body[0]:
            return body
        [value] = transform(first.operands, lambda e: Node("w") if e.form == names[0] else e)
        return [f"[{first.name}] = {form.format(value=text(value), name=names[0])}", *body[1:]]

    return region


def _inside(*header: str, footer: tuple[str, ...] = ()) -> Region:
    return lambda frame, mark, body, later: [*header, *indented(body), *footer]


_PLAIN = "def {name}({taken}):"
REGIONS: dict[str, Region] = {
    "<callee>": _callee(_PLAIN, "{targets} = {name}({taken})"),
    "<callee default>": _callee("def {name}({taken}, spare=0):", "{targets} = {name}({taken})"),
    "<callee keywords>": _callee(_PLAIN, "{targets} = {name}({keywords})"),
    "<callee star>": _callee(_PLAIN, "{targets} = {name}(*[{taken}])"),
    "<callee builtin>": _callee(_PLAIN, "{targets} = operator.call({name}, {taken})"),
    "<callee method>": _callee(
        "class {name}:\ndef run(self, {taken}):", "{targets} = {name}().run({taken})"
    ),
    "<callee initializer>": _callee(
        "class {name}:\ndef __init__(self, {taken}):",
        "{targets} = {name}({taken}).results",
        "self.results = {results}",
    ),
    "<generator>": _callee(
        _PLAIN, "for {targets} in {name}({taken}):\n    pass", "yield {results}"
    ),
    "<coroutine>": _callee("async " + _PLAIN, "{targets} = finish({name}({taken}))"),
    "<closure>": closure,
    "<comprehension>": _comprehension("[{value} for w in ({name},)]"),
    "<comprehension resumed>": _comprehension("[{value} for w in once({name})]"),
    "<comprehension cell>": _comprehension("[(lambda: {value})() for w in once({name})]"),
    "<generator expression>": _comprehension("({value} for w in [{name}])"),
    "<with>": _inside("with Context():"),
    "<finally>": _inside("try:", footer=("finally:", "    log += ()")),
    "<handler>": _inside("try:", "    raise KeyError", "except KeyError:"),
    "<loop>": _inside("for _ in (0,):"),
    "<loop resumed>": _inside("for _ in once(0):"),
    "<lines>": lambda frame, mark, body, later: split_lines(body),
}
REGION_MARKS = Table(
    {**dict.fromkeys(REGIONS, 1.0), "<callee>": 6, "<closure>": 2, "<comprehension cell>": 2}
)
