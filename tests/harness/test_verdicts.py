import pytest

import fuzzvm
from fuzzvm.compare import first_difference, judge, suspicion
from fuzzvm.worker.protocol import Ending, Limits, Outcome, Program

NATIVE = ["cold", "warm", "jit"]

# A slot of the type cache is chosen by a class's version, so 4,096 classes fill them all. `map`
# makes its calls within one instruction, and so the engine gets its turn only between the last two.
EVERY_SLOT_STALE = """
import gc
from functools import partial
from operator import call

things = [type("Holder", (), {})() for _ in range(4096)]
steps = [partial(setattr, type(each), "value", "stale") for each in things]
looks = [partial(getattr, each, "value") for each in things]
dicts = [gc.get_referents(type(each).__dict__)[0] for each in things]
steps += looks + [partial(each.update, value="fresh") for each in dicts]
gc.disable()
"fresh" in map(call, steps)
observe("fresh" in map(call, looks))
"""


@pytest.mark.parametrize(
    ("name", "release", "blame", "kind", "suspect"),
    [
        ("gh-156399", "3.15.1", "specializer", "result", "warm"),
        ("abstract-instantiation", "3.13.16", "specializer", "exception", "warm"),
        ("negative-zero", "3.15.1", "jit", "result", "jit"),
        ("gh-156319", "3.14.8", "jit", "crash", "jit"),
        ("gh-126127", "3.13.16", "jit", "hang", "jit"),
        ("gh-118492", "3.12.15", "runtime", "result", "cold"),
        ("gh-127773", "3.11.17", "runtime", "result", "cold"),
    ],
)
def test_blame_and_kind(check, corpus_folder, name, release, blame, kind, suspect):
    source = (corpus_folder / f"{name}.py").read_bytes()
    seconds = 1.5 if kind == "hang" else 20
    result = check(source, release, NATIVE, type_cache=blame == "runtime", seconds=seconds)
    assert (result.verdict, result.blame, result.kind) == ("diverge", blame, kind), result.reason
    assert result.tested == suspect


@pytest.mark.parametrize("release", ["3.11.17", "3.12.15"])
def test_the_control_for_uncached_evicts_nothing_from_the_type_cache(runner_for, release):
    """Every slot gets a stale entry, so any lookup by the engine itself would make one fresh."""
    for engine, is_fresh in {"cold": "False", "interrupted": "False", "uncached": "True"}.items():
        outcome = runner_for(release).run(engine, Program(EVERY_SLOT_STALE, 0), Limits())
        assert outcome.observations == (is_fresh,), engine


def test_an_engine_s_own_use_of_monitoring_is_not_taken_for_the_program_s(runner):
    experiments = ("state",), ("scheduling", True, True)
    outcome = runner.run("uncached", Program("observe(1)", 0), Limits(), experiments=experiments)
    assert (outcome.observations, outcome.exception, outcome.notes) == (("1",), None, ())


def test_blame_does_not_depend_on_the_engines_chosen(check, corpus_folder):
    source = (corpus_folder / "gh-156399.py").read_bytes()
    assert check(source, engines=["cold", "jit"]).blame == "specializer"
    assert check(source, engines=["warm", "vm-plain"]).blame == "specializer"


@pytest.mark.parametrize(
    ("outputs", "blame"),
    [
        ("aaaaa", None),
        ("aaaab", "vm"),
        ("aaabb", "jit"),
        ("aabba", "specializer"),
        ("aabca", "specializer"),
        ("abccd", "runtime"),
    ],
)
def test_the_lowest_layer_takes_the_blame(outputs, blame):
    names = "uncached", "cold", "warm", "jit", "vm-plain"
    outcomes = {
        name: Outcome(stdout=out.encode()) for name, out in zip(names, outputs, strict=True)
    }
    assert (suspicion(outcomes) or [None])[0] == blame


def test_a_vm_that_abstains_or_runs_out_of_time_has_no_say():
    for outcome in Outcome(stdout=b"x", abstention="tracing"), Outcome(Ending.TIME):
        assert suspicion({"cold": Outcome(), "vm-plain": outcome}) is None
    assert suspicion({"cold": Outcome(), "vm-plain": Outcome(Ending.CRASH, -11)})[0] == "vm"


@pytest.mark.parametrize(
    ("one", "other", "kind"),
    [
        (Outcome(stdout=b"<A at 0x7f0012345678>"), Outcome(stdout=b"<A at 0x55aa12345670>"), None),
        (Outcome(stdout=b"0x1000000000"), Outcome(stdout=b"0x1000000001"), "result"),
        (Outcome(stdout=b"a\n"), Outcome(stdout=b"a"), "result"),
        (Outcome(stdout=b"\xff"), Outcome(stdout=b"\xfe"), "result"),
        (Outcome(stderr=b"a"), Outcome(), "result"),
        (Outcome(status=3), Outcome(), "result"),
        (Outcome(stdout=b"a\n"), Outcome(exception="E()", status=1), "exception"),
        (Outcome(observations=("[KeyError(), 1]",)), Outcome(observations=("[1]",)), "exception"),
        (
            Outcome(observations=("[KeyError(), 1]",)),
            Outcome(observations=("[KeyError(), 2]",)),
            "result",
        ),
        (Outcome(stdout=b"a"), Outcome(Ending.CRASH, -11), "crash"),
        (Outcome(), Outcome(Ending.MEMORY), "hang"),
    ],
)
def test_first_difference(one, other, kind):
    difference = first_difference(one, other)
    assert (difference and difference.kind) == kind


def test_snapshots_with_long_words_and_open_quotes_are_compared():
    junk = "[" + "9" * 200_000 + ", '" + "\\" * 200
    one, other = (Outcome(observations=(junk + last,)) for last in "ab")
    assert first_difference(one, other).kind == "result"


def test_a_crash_counts_even_if_the_output_is_not_deterministic(check, corpus_folder):
    source = b"import os; print(os.getpid())\n" + (corpus_folder / "gh-156319.py").read_bytes()
    result = check(source, "3.14.8", NATIVE)
    assert (result.kind, result.blame) == ("crash", "jit")


@pytest.mark.parametrize(("depth", "blame"), [(0, "jit"), (2, "specializer")])
def test_a_crash_is_not_the_jit_s_because_warm_was_lucky(runner, depth, blame):
    """A heap seed adds frames of `_descend` to the stack, so only some layouts crash."""
    source = f"""
import dis, os, sys, traceback
frames = [frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe())]
def add(x): return x + x
for _ in range(100): add(1)
hot = "BINARY_OP_ADD_INT" in dis.Bytecode(add, adaptive=True).dis()
if hot and (sys._jit.is_enabled() or frames.count("_descend") == {depth}): os.abort()
"""
    result = judge(runner, Program(source, 0), NATIVE, Limits(), type_cache=0)
    assert (result.kind, result.blame) == ("crash", blame)


def test_a_slow_engine_is_not_a_hung_one(check):
    source = """
    import dis, time
    def add(x): return x + x
    for _ in range(100): add(1)
    hot = "BINARY_OP_ADD_INT" in dis.Bytecode(add, adaptive=True).dis()
    while time.process_time() < (0.8 if hot else 0.2): pass
    """
    assert check(source, engines=["cold", "warm"], seconds=0.5).verdict == "agree"


def test_the_public_function(corpus_folder):
    source = (corpus_folder / "gh-156399.py").read_text()
    result = fuzzvm.check(source, target="3.14.8", engines=["cold", "warm"])
    assert (result.verdict, result.kind, result.blame) == ("diverge", "result", "specializer")
    with pytest.raises(fuzzvm.InputError, match="line 1"):
        fuzzvm.check("def", target="3.14.8", engines=["cold", "warm"])


def test_an_address_is_noise_even_in_the_digits_that_forks_share(check):
    source = "def digits():\n    return [*f'{id(object()):x}'][:6]\n"
    source += "for _ in range(99): found = digits()\nprint(*found, 'digits')"
    assert check(source, engines=NATIVE).verdict != "diverge"


LOSES_ITS_METHOD = """
class Meta(type): pass
class Base:
    def __neg__(self):
        if now:
            Meta.mro = lambda cls: [cls, object]
            Child.__bases__ = (Base,)
class Child(Base, metaclass=Meta): pass
def run(when):
    global now
    errors = 0
    for i in range(200):
        now = i == when
        try:
            -Child()
        except TypeError:
            errors += 1
    return errors
print(run(-1), run(2))
"""
NEARLY_TOO_DEEP = "def depth(n):\n    return n and depth(n - 1) + 1\nprint(depth(990))"


@pytest.mark.parametrize("source", [LOSES_ITS_METHOD, NEARLY_TOO_DEEP], ids=["mro", "recursion"])
def test_the_vm_agrees_on_every_tier(check, source):
    result = check(source, "3.14.8")
    assert (result.verdict, len(result.outcomes), result.left_out) == ("agree", 6, {})
    assert not any(each.abstention for each in result.outcomes.values())


def test_lost_trace_events_are_not_put_down_to_constants(check):
    """The calls that hold on to constants change what a tracer sees, whatever they hold."""
    source = """
        import sys
        def tracer(frame, event, argument):
            if frame.f_code.co_filename == loop.__code__.co_filename:
                events.append(frame.f_lineno)
                return tracer
        class Fuse:
            def __del__(self):
                if rounds and not rounds.pop():
                    sys._getframe(1).f_trace = tracer
                    sys.settrace(tracer)
        def loop(count):
            for _ in range(count):
                Fuse()
        events, rounds = [], []
        loop(100)
        rounds += 0, 1, 1
        loop(4)
        sys.settrace(None)
        print(events)
    """
    assert check(source, "3.13.16", ["cold", "warm", "jit"]).blame == "jit"
