"""Spots scripts that look at something in which tiers may legitimately differ.

This goes by words, not by a syntax tree, since the script's syntax may be newer than ours.
"""

import re

_CONSTANT = r"(?!\s*(?:not\s+)?(?:None|True|False|NotImplemented|Ellipsis)\b)"

_CAUTIONS = {
    "reference counts": r"\b(?:getrefcount|gettotalrefcount|get_referrers|getallocatedblocks)\b",
    "the identity of equal immutable values": rf"\bid\s*\(|\bis_\b|\bis_not\b|\bis\b{_CONSTANT}",
    "the depth at which RecursionError comes": r"\b(?:RecursionError|setrecursionlimit)\b",
    "when the cycle collector runs": r"\bgc\b|\b__del__\b|\bweakref\b",
    "how long an executor keeps a constant alive": r"\b__del__\b|\bweakref\b",
    "how much time and memory a program takes": (
        r"\b(?:time|timeit|datetime|setitimer|alarm|tracemalloc|resource|set_nomemory)\b"
    ),
    "when threads switch": r"\b(?:threading|_thread|concurrent|multiprocessing)\b",
    "what the interpreter says of its own state": (
        r"\b(?:_jit|_co_code_adaptive|get_executor|_testinternalcapi|adaptive|monitoring"
        r"|addaudithook|sys\.modules|__subclasses__|get_objects)\b"
    ),
}
_COMMENT_OR_SHORT_STRING = re.compile(r"""#.*|(?<![fF'"])(["'])(?!\1)(?:\\.|(?!\1)[^\\\n])*+\1""")


def cautions(source: str) -> tuple[str, ...]:
    code = _COMMENT_OR_SHORT_STRING.sub("", source)
    return tuple(topic for topic, pattern in _CAUTIONS.items() if re.search(pattern, code))
