"""The code around the site: its loop, its handler, its size, and what else is observed."""

from fuzzvm.generate.vocabulary import Entry, Vocabulary, entry, words


def _loop(name: str, loop: str, gives: str = "", needs: str = "") -> Entry:
    """A hot function whose `loop` runs the rounds itself."""
    body = f"$hot_scope\n$entry\nout = []\n{loop}\nreturn out[-$shown:]"
    return entry(
        name, "def hot(n, when$params):\n    " + body.replace("\n", "\n    "), needs, gives
    )


def _callee(name: str, collect: str) -> Entry:
    """A hot function that has `site` run each round."""
    return entry(
        name,
        "def site(i, when$params):\n    $hot_scope\n    $entry\n"
        "    $round\n    return $result_of_round\n"
        f"def hot(n, when$params):\n    return {collect}[-$shown:]",
    )


def _resumed(name: str, collect: str, define: str = "def") -> Entry:
    """A hot function that resumes the generator `rounds` for each round."""
    return entry(
        name,
        f"{define} rounds(n, when$params):\n    $hot_scope\n    $entry\n"
        "    for i in range(n):\n        $round\n        yield $result_of_round\n"
        f"def hot(n, when$params):\n    return {collect}[-$shown:]",
    )


_ROUND = "\n    $round\n    out.append($result_of_round)"
_NESTED = _ROUND.replace("\n", "\n    ")

CONTROL = Vocabulary(
    "control",
    _loop("range", "for i in range(n):" + _ROUND),
    _loop("while", f"i = 0\nwhile i < n:{_ROUND}\n    i += 1"),
    _loop("list", "for i in [*range(n)]:" + _ROUND),
    _loop("tuple", "for i in (*range(n),):" + _ROUND),
    _loop("generator", "for i in relay(range(n)):" + _ROUND),
    _loop("chained", "for i in flatten(pieces(n)):" + _ROUND, needs="!uses_builtin"),
    _loop("nested", "for j in range(0, n, 4):\n    for i in range(j, min(j + 4, n)):" + _NESTED),
    _loop("handling", "try:\n    raise OSError\nexcept OSError:\n    for i in range(n):" + _NESTED),
    _loop("class_body", "class Scope:\n    for i in range(n):" + _NESTED, "class_body", "!parade"),
    _loop(
        "escaping",
        f"try:\n    for i in range(n):{_NESTED}\nexcept Exception as e:\n    out.append($caught)",
        "unguarded",
    ),
    _callee("callee", "[site(i, when$params) for i in range(n)]"),
    _callee("native_caller", "[*map(lambda i: site(i, when$params), range(n))]"),
    _resumed("yielding", "[r for r in rounds(n, when$params)]"),
    _resumed("yielding_to_native", "[*rounds(n, when$params)]"),
    _resumed("delegating", "[r for r in relay(rounds(n, when$params))]"),
    _resumed("asynchronous", "finish(gather(rounds(n, when$params)))", "async def"),
)

_CATCH = "try:\n    $guarded\nexcept Exception as e:\n    r = $caught"

HANDLER = Vocabulary(
    "handler",
    entry("except", _CATCH, "!unguarded"),
    entry(
        "finally",
        "try:\n    try:\n        $guarded\n    finally:\n        t = None\n"
        "except Exception as e:\n    r = $caught",
        "!unguarded",
    ),
    entry("with", "r = None\nwith CATCHER:\n    $guarded", "!unguarded"),
    entry("outside_the_loop", "$guarded", "unguarded"),
)

# Sizes at which an instruction needs EXTENDED_ARG, a trace overflows, or a frame is large.
SIZE = Vocabulary(
    "size",
    entry("small"),
    entry("long_body", top="pad = 0\n" + "; ".join(["pad += i"] * 56)),
    entry("long_jump", top="if i < 0: pad = " + " + ".join(["i"] * 90)),
    entry("many_locals", entry=" = ".join(f"v{k}" for k in range(260)) + " = 0"),
    entry("some_locals", entry=" = ".join(f"v{k}" for k in range(14)) + " = 0"),
    entry("many_names", entry="if when < -1: when" + "".join(f".n{k}" for k in range(130))),
    entry("deep_stack", top="pad = " + "(i, " * 12 + "i" + ")" * 12),
    entry("deep_calls", top="pad = descend(12)"),
)

_PRESSURE = """\
def pressure(phase, info):
    if phase == "start":
        HOARD.clear()
    else:
        HOARD.extend(map(set, [()] * 12))"""
_COLLECTOR = {
    "def_COLLECTOR": "COLLECTOR = gc.isenabled(), gc.get_threshold()",
    "cleanup": "gc.set_threshold(*COLLECTOR[1])\nif not COLLECTOR[0]: gc.disable()",
}
_EAGER = "gc.set_threshold(5, 10**6, 10**6)\ngc.enable()"

# Interruptions that no answer may depend on.
AMBIENCE = Vocabulary(
    "ambience",
    entry("quiet"),
    entry("eager_collector", needs="!starved !deep !aimed", setup=_EAGER, **_COLLECTOR),
    entry(
        "collection_always_due",
        needs="!starved !deep !aimed",
        def_pressure=_PRESSURE,
        def_COLLECTOR=_COLLECTOR["def_COLLECTOR"],
        setup=f"gc.callbacks.append(pressure)\n{_EAGER}\ngc.collect(0)",
        cleanup="gc.callbacks.remove(pressure)\n" + _COLLECTOR["cleanup"],
    ),
)

# Executors may keep constants alive, so they go too before lifetime is judged.
_LIFETIME = """\
def survivors(watched):
    for name in [*globals()]:
        if name not in KEPT:
            del globals()[name]
    vars(sys).get("_clear_internal_caches", int)()
    gc.collect()
    gc.collect()
    return [ref() is not None for ref in watched]
observe(survivors([weakref.ref(each) for each in ($watched, hot)]))"""


def _lifetime(name: str, watched: str, needs: str) -> Entry:
    needs += " !starved !mortal !aimed"
    return entry(name, "", needs, "lifetime", epilogue=_LIFETIME, watched=watched)


OBSERVATION = Vocabulary(
    "observation",
    entry("answers"),
    entry("subject", needs="x.value !starved", after="observe(X)"),
    entry("attributes", needs="x.instance dict !starved", after="observe(attributes(X))"),
    entry("calls", needs="counts !starved", after="observe(CALLS)"),
    _lifetime("class_lifetime", "A", "class"),
    _lifetime("function_lifetime", "impl", "function"),
    _lifetime("token_lifetime", "Y", "y.token"),
    _lifetime("subject_lifetime", "X", "x.watchable"),
)

VOCABULARIES = (
    *(CONTROL, HANDLER, SIZE, AMBIENCE, OBSERVATION),
    # A loop's rounds, cut into pieces for `yield from`: how uneven they are, and of what kinds.
    words("extra_cuts", "0", "0, n, 3", "0, n, 5", "n * 3 // 4, n", "max(n - 6, 0), n"),
    words("piece", "[*part]", "(*part,)", "part", "([*part], (*part,))[part.start & 1]"),
)
