"""When the change happens, and how the site is probed around it.

The hot function runs `n` rounds, and a change made during a call comes in round `when`. A branch
in the loop would leave the trace before the change, so most timings reach it without one.
"""

from fuzzvm.generate.vocabulary import Entry, Vocabulary, entry

_ANYWHERE = "!local !outside !unguarded"
_TICK = """\
def tick(*args):
    $scope
    if DUE[0]:
        DUE[0] = False
        $attempt
    return 0"""
_DUE = "DUE[0] = i == when"

_MORTAL = """\
class Mortal:
    def __del__(self):
        if PROBE and [r for r in PROBE.pop()() if r is self]:
            SEEN.append("a replaced value was read after its release")"""


def _while_releasing(name: str, needs: str) -> Entry:
    """When the old value dies is up to the tier, so only an impossible answer is recorded."""
    return entry(
        name,
        needs=f"releases !local !outside !inside !stores !x.fresh !recursive {needs}",
        gives="mortal",
        def_Mortal=_MORTAL,
        before="try:\n    $place = Mortal()\nexcept Exception:\n    pass",
        between="PROBE.append(lambda: run(3, -1$params))\n$attempt\nPROBE.clear()\nobserve(SEEN)",
        main_scope="$scope",
    )


TIMING = Vocabulary(
    "timing",
    entry("between", needs="!inside", between="$attempt", main_scope="$scope"),
    entry("before", "", "!inside !deep", "early", before="$attempt", main_scope="$scope"),
    entry(
        "branch",
        needs="!outside !class_body",
        gives="during",
        top="if i == when:\n    $attempt",
        hot_scope="$scope",
    ),
    # The assignment runs in every round, but with the old value until the time comes.
    entry(
        "staged",
        needs="assignment !outside !class_body",
        gives="during twice",
        def_STAGES="STAGES = ($old), ($new)",
        top="stage = STAGES[i == when]",
        middle="try:\n    $place = stage\nexcept Exception:\n    pass",
        hot_scope="$scope",
    ),
    # It comes and goes all through the warm-up, so nothing can be relied on for long.
    entry(
        "flickering",
        needs="assignment !outside !class_body !parade",
        gives="twice",
        def_STAGES="STAGES = ($old), ($new)",
        top="stage = STAGES[i > 16 and i & 7 > 5]",
        middle="try:\n    $place = stage\nexcept Exception:\n    pass",
        hot_scope="$scope",
    ),
    # The operand is already on the stack, where it must outlive its place.
    entry(
        "mid_expression",
        needs=f"{_ANYWHERE} x.replaced",
        gives="during twice",
        def_tick=_TICK,
        top=_DUE,
        middle="try:\n    $interruption\nexcept Exception:\n    held = None",
    ),
    entry(
        "triggered",
        needs=_ANYWHERE,
        gives="during twice",
        def_tick=_TICK,
        top=_DUE,
        middle="$trigger",
    ),
    entry(
        "in_member",
        needs=f"{_ANYWHERE} function !recursive",
        gives="during twice",
        def_tick=_TICK,
        top=_DUE,
        inside="tick()",
    ),
    _while_releasing("while_releasing", "!on_type"),
    _while_releasing("while_releasing_member", "on_type !called"),
)


def _method(name: str, method: str, code: str, answer: str = "tick()") -> Entry:
    hook = f"class Hook:\n    def {method}(self, *args):\n        return {answer}\nHOOK = Hook()"
    return entry(name, code, def_HOOK=hook)


def _release(name: str, hold: str, code: str) -> Entry:
    return entry(name, code, top=hold)


# An innocent instruction that runs Python code, and with it the change.
TRIGGER = Vocabulary(
    "trigger",
    entry("call", "tick()"),
    entry("native_call", "NATIVE()"),
    entry("builtin_call", "max(0, 0, key=tick)"),
    entry("generator", "for t in map(tick, (0,)): pass"),
    entry("collection", "collect(i == when)"),
    _release("store_local", "held = Fuse()", "held = None"),
    _release("delete_local", "held = Fuse()", "del held"),
    _release("discard", "held = [Fuse()]", "held.pop()"),
    _release("store_item", "held = [Fuse()]", "held[0] = None"),
    _release("store_key", "held = {0: Fuse()}", "held[0] = None"),
    _release("store_attribute", "held = Token()\nheld.v = Fuse()", "held.v = None"),
    _release("store_slot", "held = Slotted()\nheld.first = Fuse()", "held.first = None"),
    _release("store_class_attribute", "Slotted.v = Fuse()", "Slotted.v = None"),
    _release("delete_attribute", "held = Token()\nheld.v = Fuse()", "del held.v"),
    _release("store_cell", "held = Fuse()\nt = lambda: held", "held = None"),
    _release("frame_exit", "held = [Fuse()]", "ignore(held.pop())"),
    _release("consume", "held = [Fuse()]", "$consumer"),
    _release("weak_callback", "held = Token()\nwatch = weakref.ref(held, tick)", "held = None"),
    _release("generator_close", "held = guarded()\nnext(held)", "held = None"),
    _method("add", "__add__", "HOOK + 1"),
    _method("negate", "__neg__", "-HOOK"),
    _method("compare", "__lt__", "HOOK < 1"),
    _method("truth", "__bool__", "not HOOK", "not tick()"),
    _method("length", "__len__", "len(HOOK)"),
    _method("hash_in_set", "__hash__", "HOOK in {1, 2}"),
    _method("hash_in_dict", "__hash__", "{HOOK: 0}"),
    _method("index", "__index__", '"ab"[HOOK:]'),
    _method("subscript", "__getitem__", "HOOK[0]"),
    _method("attribute", "__getattr__", "HOOK.z"),
    _method("assign", "__setattr__", "HOOK.z = 0"),
    _method("format", "__format__", 'f"{HOOK}"', '"" * tick()'),
    _method("text", "__str__", "str(HOOK)", '"" * tick()'),
    _method("iterate", "__iter__", "[*HOOK]", "iter(() * tick())"),
    _method("instance_check", "__instancecheck__", "isinstance(0, HOOK)"),
)

CONSUMER = Vocabulary(
    "consumer",
    entry("is_none", "if held.pop() is None: pass"),
    entry("identity", "t = held.pop() is held"),
    entry("truth", "t = not held.pop()"),
    entry("type", "t = type(held.pop())"),
    entry("attribute", "t = held.pop().c"),
    entry("length", "t = len((held.pop(),))"),
    entry("subscript", "t = [0, held.pop()][0]"),
    entry("instance", "t = isinstance(held.pop(), int)"),
    entry("loop", "for t in (held.pop(), 0): pass"),
)

# Nothing but the one step that runs the change stands between the loads of the operand.
INTERRUPTION = Vocabulary(
    "interruption",
    entry("call", "first = first, $x_load, NATIVE()"),
    _release("store", "held = Fuse()", "first = first, $x_load, (held := None), $x_load"),
    _release("move", "held = Fuse()", "u, t = $x_load, (held := None)\nfirst = first, u"),
    _release("release", "held = [Fuse()]", "first = first, (held.pop(), $x_load)[1], $x_load"),
)


def _probe(rounds: str, when: str = "-1") -> str:
    return f"observe(run({rounds}, {when}$params))"


_WARM, _SHORT = _probe("WARMUP"), _probe("4", "2")
_USUAL = f"{_WARM}\n$between\n{_SHORT}"
_UNDO = "try:\n    $place = ORIGINAL\nexcept Exception:\n    pass"

# The allocation that fails differs between tiers, so only survival is observed.
_STARVED = f"""\
{_WARM}
if testcapi:
    STARVE[:] = testcapi.set_nomemory, testcapi.remove_mem_hooks
    alive = weakref.ref($witness)
    hook, sys.unraisablehook = sys.unraisablehook, type
    try:
        run(24, -1$params)
    except MemoryError:
        pass
    finally:
        testcapi.remove_mem_hooks()
        sys.unraisablehook = hook
    observe(alive() is $witness)"""


def _starved(name: str, witness: str, needs: str) -> Entry:
    """An error path that releases `witness` once too often kills it, though it is still in use."""
    return entry(
        name,
        _STARVED,
        f"{needs} !during !unguarded !parade !aimed",
        "starved",
        witness=witness,
        def_STARVE="STARVE = [max, int]",
        work="STARVE[0](i & 3, (i & 3) + 1)\ntry:\n    $chain\nfinally:\n    STARVE[1]()",
    )


PROBING = Vocabulary(
    "probing",
    entry("once", _USUAL, "!parade"),
    entry("one_long_call", _probe("WARMUP + 4", "WARMUP + 2"), "during !parade"),
    # The loop goes on long enough after the change to be compiled again.
    entry("changed_early", _probe("WARMUP + 44", "WARMUP - 4"), "during !parade !deep", shown="16"),
    entry(
        "changed_midway",
        f"{_WARM}\n$between\n{_probe('WARMUP + 24')}",
        "!during !deep !parade",
        shown="16",
    ),
    entry("rewarmed", f"{_USUAL}\n{_WARM}", "!deep !parade"),
    entry("twice_warm", f"{_WARM}\n{_USUAL}", "!parade"),
    entry(
        "called_often",
        f"for k in range(WARMUP // 2): run(3, -1$params)\n$between\n{_SHORT}",
        "!parade",
    ),
    entry(
        "undone",
        f"{_USUAL}\n{_UNDO}\n{_SHORT}",
        "assignment !inside !parade",
        def_ORIGINAL="ORIGINAL = $old",
        main_scope="$scope",
    ),
    entry(
        "parade",
        f"{_WARM}\nobserve([run(2, -1, *each) for each in PARADE])\n$between\n{_SHORT}",
        "parade",
        def_PARADE="PARADE = $parade",
    ),
    _starved("starved", "Y", "y.token !allocates"),
    _starved("starved_while_growing", "Y", "y.token allocates"),
    _starved("subject_starved", "X", "x.watchable"),
)

VOCABULARIES = (TIMING, TRIGGER, CONSUMER, INTERRUPTION, PROBING)
