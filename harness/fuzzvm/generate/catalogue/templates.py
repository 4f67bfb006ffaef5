"""Fills in the pieces of source that the catalogue is made of."""

import re
from functools import lru_cache
from string import Template
from textwrap import dedent, indent

_BLOCK = re.compile(r"^( *)\$(\w+)\n", re.MULTILINE)
_VARIABLE = re.compile(r"(?<![\w.!\"'])[xyzr](?![\w\"'])")


def fill(template: str, /, **fields: str) -> str:
    """Replace each `$name`. One that is alone on its line takes any number of lines, or none."""

    def block(match: re.Match[str]) -> str:
        lines = fields[match[2]].replace("$", "$$")
        return indent(lines, match[1]) + "\n" if lines else ""

    return Template(_BLOCK.sub(block, _dedented(template))).substitute(fields).rstrip("\n")


@lru_cache(1 << 10)
def _dedented(template: str) -> str:
    return dedent(template).strip("\n") + "\n"


def lines(*pieces: str) -> str:
    return "\n".join(filter(None, pieces))


def renamed(form: str, /, **names: str) -> str:
    """Put other expressions in the place of the variables `x`, `y`, `z` and `r`."""
    return _VARIABLE.sub(lambda match: names.get(match[0], match[0]), form)


def variables(form: str) -> set[str]:
    return set(_VARIABLE.findall(form))
