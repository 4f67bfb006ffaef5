"""Shorter forms of a reproducer that catches an error only to store it for the assertion."""

import re
from collections.abc import Iterator
from textwrap import dedent, indent

_STORING = re.compile(
    r"^(?P<margin> *)try:\n(?P<body>(?:(?P=margin) .*\n)+)"
    r"(?P<clause>(?P=margin)except .* as (?P<error>\w+):\n)"
    r" +(?P<name>\w+) = (?P<value>.*\b(?P=error)\b.*)\n(?!(?P=margin)(?: |except|else|finally))",
    re.MULTILINE,
)
_ASSERTION = re.compile(r"^ *(assert .*)\n", re.MULTILINE)


def without_stored_error(text: str, claim: str) -> Iterator[tuple[str, str]]:
    """Yield each shorter form with what it asserts, if anything. The caller must prove each one."""
    handlers, assertions = [*_STORING.finditer(text)], [*_ASSERTION.finditer(text)]
    if len(handlers) != 1 or len(assertions) != 1 or assertions[0].start() < handlers[0].end():
        return
    [handler], [assertion] = handlers, assertions
    head, margin, name = text[: handler.start()], handler["margin"], handler["name"]
    tail = text[handler.end() : assertion.start()] + text[assertion.end() :]
    variable = re.compile(rf"(?<![\w.'\"]){name}\b")
    if variable.search(tail) or not variable.search(assertion[1]):
        return

    # If the error is the bug, it can speak for itself.
    body = re.sub(rf"(?m)^( *){name} = ", r"\1", handler["body"])
    if body != handler["body"]:
        yield head + indent(dedent(body), margin) + tail, ""
    elif handler["value"] == handler["error"]:  # if it is only wrong, it is checked when caught
        check = variable.sub(handler["error"], assertion[1])
        moved = f"{head}{margin}try:\n{body}{handler['clause']}{margin}    {check}\n{tail}"
        yield moved, variable.sub(handler["error"], claim)
