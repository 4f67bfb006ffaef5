"""The order of a scenario's decisions, and the program that they add up to."""

import re

from fuzzvm.generate.draft import Draft
from fuzzvm.generate.library import DEFINITIONS
from fuzzvm.generate.values import BASE, FAMILY

_MAIN = """\
def main(run):
    $main_scope
    $arguments
    $prepare
    $history
    $before
    $probes
    $after"""

# What a variable stands for unless an entry sets it.
_EMPTY = """
    after args bases before between builtin cleanup entry epilogue hot_scope inside main_scope
    members meta middle no_storage params parts result scope setup slot storage takes top
    x_bind x_capture x_wrap y_bind y_capture y_wrap
"""
_DEFAULTS = {
    **dict.fromkeys(_EMPTY.split(), ""),
    "name": "a",
    "member_key": "a",
    "self": "self, ",
    "define": "def",
    "answer": "return",
    "holds": "$member_key = M",
    "double_holds": "$member_key = M2",
    "caught": "e",
    "shown": "4",
    "meta_members": "pass",
    "work": "$chain",
    "y_cell": "None",
    "cells": "X, $y_cell",
    "captures": "$x_capture\n$y_capture",
    "attempt": "try:\n    $statement\nexcept Exception:\n    pass",
}

_GROUPS = {
    "number": ("int", "float"),
    "comparable": ("int", "float", "str", "bool"),
    "sequence": ("str", "bytes", "list", "tuple"),
    "container": ("str", "list", "tuple", "dict", "set"),
    "mutable": ("list", "dict", "set"),
}

# Code that can raise a warning, which is then an exception to compare instead of output.
_WARNS = re.compile(
    r"~|NotImplemented(?! if)|__(?:index|int|float|code)__ =|async def impl|Str\(\"a"
)
_NO_BASES = re.compile(r"(class \w+)\(\)")


def compose(draft: Draft, version: tuple[int, int]) -> str:
    """Make every decision, each knowing the traits of those before it, and write the program."""
    draft.traits.update(f"3.{minor}" for minor in range(11, version[1] + 1))
    draft.variables.update(_DEFAULTS)
    draft.definitions.update(DEFINITIONS)
    operands = _choose_site(draft)
    _choose_surroundings(draft, operands)
    _choose_change(draft)
    return _write(draft)


def _add_sort(draft: Draft, role: str, sort: str) -> None:
    family = FAMILY.get(sort, sort)
    draft.traits.add(f"{role}.{family}")
    draft.traits.update(f"{role}.{group}" for group, sorts in _GROUPS.items() if family in sorts)


def _choose_site(draft: Draft) -> str:
    """Choose the operation and what it works on. Return the operands' letters."""
    variables = draft.variables
    operation = draft.pick("operation")
    variables["operate"] = code = draft.settle(operation.code)
    variables["operate_on_globals"] = code.replace("$x", "X").replace("$y", "Y")
    operands = "xy" if "$y" in code else "x"
    sorts = draft.pick(f"sorts_{operation.name}").name.split(",")
    for o, sort in zip(operands, sorts, strict=False):
        _add_sort(draft, o, sort)
        variables[f"{o}_literal"] = draft.draw(sort)
        variables[f"{o}_another"] = f"${sort}"
        if BASE[sort]:
            variables[f"{o}_base"] = BASE[sort]
            draft.traits.add(f"{o}.base")
    if operands == "xy":
        draft.traits.add("y.value")
        variables["y_cell"] = "Y"
    if variables["builtin"]:
        draft.traits.add("uses_builtin")

    variables["x_built"] = draft.draw("object")
    answer = sorts[0]
    for part in variables["parts"].split():
        entry = draft.pick(part)
        if part == "payload":
            answer = entry.name.removeprefix("proper_").removesuffix("_subclass")
    if draft.traits.isdisjoint({"x.value", "answers", "cached"}):
        answer = "unknown"
    if "x.value" in draft.traits:
        draft.definitions["W"] = "W = 42"
    if {"x.value", "x.token"} <= draft.traits or {"x.instance", "watchable"} <= draft.traits:
        draft.traits.add("x.watchable")
    # Iteration would fall back on __getitem__, and never end.
    if variables["name"] == "__getitem__":
        variables["members"] = "__iter__ = None"
    _add_sort(draft, "r", variables["result"] or answer)
    return operands


def _choose_surroundings(draft: Draft, operands: str) -> None:
    variables = draft.variables
    draft.pick("variety")
    variables["hosted"] = draft.draw("host")
    variables["functions"] = draft.draw("control")
    for o in operands:
        variables[f"{o}_load"] = draft.draw(f"{o}_source")
        variables[o] = draft.draw(f"{o}_binding")
    variables["chain"] = draft.draw("guard") + "\n" + draft.draw("use")
    draft.pick("size")


def _choose_change(draft: Draft) -> None:
    variables = draft.variables
    variables["statement"] = draft.draw("change")
    draft.pick("timing")
    variables["probes"] = draft.draw("probing")
    draft.pick("ambience")
    draft.pick("observation")
    if "recursive" in draft.traits:
        # Where the stack ran out, and so the error's line and message, is up to the tier.
        variables["caught"] = "type(e)"

    handler = draft.draw("handler")
    variables["first_work"] = "$x_bind\n$y_bind\n$work"
    variables["round"] = "$top\n" + handler.replace("$guarded", "$first_work")
    variables["result_of_round"] = "r"
    if "twice" in draft.traits:
        variables["round"] += "\nfirst = r\n$middle\n" + handler.replace("$guarded", "$echo")
        variables["result_of_round"] = "(first, r)"


def _write(draft: Draft) -> str:
    variables = draft.variables
    parameters = variables["params"].split(", ")[1:]
    variables["arguments"] = "\n".join(f"{name} = {name[-1].upper()}" for name in parameters)
    variables["prepare"] = "$setup"
    code = draft.expand(f"$hosted\n{_MAIN}").rstrip()
    ending = draft.expand("$cleanup\n$epilogue")
    blocks = [*draft.prelude(f"{code}\n{ending}"), code]

    start = "main(hot)"
    if any(map(_WARNS.search, blocks)):
        blocks.insert(0, "import warnings")
        start = f'with warnings.catch_warnings(action="error"):\n    {start}'
    if variables["cleanup"]:
        variables["start"] = start
        start = "try:\n    $start\nfinally:\n    $cleanup"
    if "lifetime" in draft.traits:
        blocks.insert(0, 'KEPT = {*globals(), "KEPT", "gc", "sys"}')
    blocks.append(draft.expand(f"{start}\n$epilogue").rstrip())
    return _NO_BASES.sub(r"\1", "\n".join(blocks).replace(", )", ")")) + "\n"
