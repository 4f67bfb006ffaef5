"""Why a script is slow: the samples, the reasons and their order. No test looks at a time."""

import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from fuzzvm.costs import reasons
from fuzzvm.costs.profile import profile, sampled
from fuzzvm.costs.pystats import families_in
from fuzzvm.costs.ranking import Topic, costliest, costs_of
from fuzzvm.costs.timing import Ratio, Stopwatch, Timing
from fuzzvm.inputs.script import Input
from fuzzvm.worker.protocol import Limits

# Each comment is a pattern for the reason that its line must get.
CLIFFS = """\
import threading
class Plain:
    def __init__(self): self.x = 1
class Other(Plain): pass
class Dynamic:
    def __getattr__(self, name): return 1
class Counted:
    made = 0
class Row(list): pass
class Attributes(dict): pass
def work(numbers, owners, dynamic, replaced, row, counted):
    for step in range(3000):
        numbers[step & 1] * 2  # (?=.*`int \\* int` on)(?=.*`float \\* int` on)
        owners[step & 1].x  # `(Plain|Other)` on 50% of runs and .* 50%, so it misses
        dynamic.x  # comes from `__getattr__`; it calls `Dynamic.__getattr__`
        replaced.y  # the instance's `__dict__` was replaced
        row[0]  # for `Row\\[int\\]`: the container is not exactly a list
        step < 2**40  # `int < big int`: an int has more than 30 bits
        Counted.made = step  # the store modifies a class
        counted.made  # modified
replaced = Plain()
replaced.__dict__ = Attributes(y=1)
arguments = [1, 1.5], [Plain(), Other()], Dynamic(), replaced, Row([1]), Counted()
threading.Thread(target=work, args=arguments).start()
"""
MIXED = """\
def scale(value):
    return value * 2 if value else "<script>"
def main():
    for value in [1, 1.5] * 2000:
        scale(value)
        value % 7
main()
"""


@pytest.fixture
def sample(runner_for, write):
    def sample(source, release="3.15.1", **limits):
        script = Input.of_file(write(source)).script
        return sampled(Stopwatch(runner_for(release), script, Limits(**limits)), follows_jit=False)

    return sample


def test_each_cliff_gets_its_reason_in_a_thread_that_nobody_joins(sample, dialect):
    found = {
        each.instruction.line: each
        for each in sorted(costs_of(sample(CLIFFS, dialect)), key=lambda each: each.lost)
        if each.name.function == "work" and not each.reason.is_inherent
    }
    for number, line in enumerate(CLIFFS.splitlines(), 1):
        if pattern := line.partition("  # ")[2]:
            assert re.search(pattern, found[number].reason.text), line
            assert round(found.pop(number).instruction.runs) == 3000
    assert found == {}


def test_a_store_to_a_class_heads_the_sites_that_it_slows(sample):
    [store] = (each for each in costliest(sample(CLIFFS)) if each.instruction.name == "STORE_ATTR")
    assert store.instruction.line + 1 in [each.instruction.line for each in store.others]


@pytest.mark.parametrize("release", ["3.12.15", pytest.param("3.14.7t", marks=pytest.mark.slow)])
def test_without_the_vm_the_operands_still_say_why(sample, release):
    threaded = MIXED.replace(
        "\nmain()\n", "\n__import__('threading').Thread(target=main).start()\n"
    )
    first = costliest(sample(threaded, release))[0]
    assert (first.instruction.line, round(first.instruction.runs)) == (2, pytest.approx(4000, 0.01))
    assert {kind for kind, _ in first.operands} == {("int", "int"), ("float", "int")}


def test_sampling_leaves_a_site_in_the_form_that_it_had(sample):
    """Once it is specialized, a negative index hits. But the site would not specialize for one."""
    source = "row = [0]\nfor index in [0] * 5 + [-1] * 5000:\n    row[index]"
    assert costs_of(sample(source)) == []


def test_the_counts_of_a_long_script_are_scaled_up_and_its_end_is_seen(sample):
    source = "def main():\n    for _ in range(2_100_000): pass\n"
    source += "    for value in [1, 1.5] * 500_000: value * 2\nmain()"
    found = sample(source)
    first = costliest(found)[0]
    assert not found.samples.is_exact
    assert (first.instruction.line, first.instruction.runs) == (3, pytest.approx(1e6, 0.05))


def test_a_script_that_never_ends_still_gets_a_profile(runner, write):
    script = Input.of_file(write("while True:\n    for x in 1, 1.5: x * 2")).script
    found = profile(Stopwatch(runner, script, Limits(seconds=0.6)))
    assert found.stopwatch.untimed["warm"] == "it meets the time limit"
    assert not found.samples.is_whole and costliest(found)[0].instruction.line == 2


@pytest.mark.parametrize(
    ("body", "release", "reason"),
    [
        ("for x in rows(): pass", "3.13.16", "the trace ends here, at FOR_ITER"),
        ("for x in [0.5] * 20_000 + [1] * N: x * x", "3.15.1", "leaves the trace .* side trace"),
    ],
    ids=["end", "side trace"],
)
def test_the_place_at_which_traces_are_left_is_named(runner_for, write, body, release, reason):
    """The floats outlast the JIT's threshold, and the rounds by which a sample can put it off."""
    source = f"N = 1_000_000\ndef rows(): yield from range(N)\ndef main():\n    {body}\nmain()"
    stopwatch = Stopwatch(runner_for(release), Input.of_file(write(source)).script, Limits())
    stopwatch.time("warm")
    found = costliest(sampled(stopwatch, follows_jit=True))
    [cost] = (each for each in found if each.topic is Topic.TRACE and each.name.function == "main")
    assert cost.instruction.line == 4 and re.match(reason, cost.reason.text)


class Text(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_the_first_screen_and_the_page_show_a_package_s_line(cli, write, tmp_path):
    write(MIXED, "pack/__init__.py")
    script = write("import pack")
    assert cli("explain", script, "--report", script).status == 2
    ran = cli("explain", script, "--target", "3.12.15", "--report", "page.html")
    lines = ran.out.splitlines()
    assert ran.status == 0 and len(lines) < 30
    assert "specialized (warm)" in lines[2] and "±" in lines[2]
    assert lines[5].startswith("1. pack:2 in scale: BINARY_OP ran ")
    assert lines[6:8] == ['   | return value * 2 if value else "<script>"', "   |        ^^^^^^^^^"]
    page = Text((tmp_path / "page.html").read_text())
    assert "script" not in page.tags and 'value * 2 if value else "<script>"' in page.text
    assert "float * int on 50%" in page.text


def test_the_json_of_a_script_that_is_too_long_for_the_vm_says_what_is_left_out(cli, write):
    [record] = cli("explain", write(MIXED.replace("2000", "20_000")), "--json").records
    first, *_, unavoidable = (each for each in record["costliest"] if each["topic"] == "site")
    assert (first["module"], first["function"], first["line"]) == (None, "scale", 2)
    assert first["count"] == pytest.approx(40_000, 0.01)
    assert first["operands"] == pytest.approx({"int * int": 0.5, "float * int": 0.5}, 0.01)
    assert "no fast path for this operator" in unavoidable["reason"]
    assert record["seconds"].keys() == record["spread"].keys() == {"cold", "warm", "jit"}
    assert "--all" in record["signals_left_out"]["storm"]
    assert any(each["line"] == 2 and each["cpython"]["misses"] for each in record["sites"])


@pytest.mark.slow
def test_compare_ranks_the_sites_of_a_long_script_by_cost(cli, write):
    source = """
    import sys
    class A:
        x = 1
    class B(A): pass
    def main(numbers, owners):
        for step in range(40_000):
            numbers[step % 2] + 1
            owners[step % 2].x
    newer = sys.version_info.micro
    main([1, 1.5 if newer else 1], [A(), B() if newer else A()])
    """
    targets = "--target", "3.15.0", "--target", "3.15.1"
    [record] = cli("compare", write(source), "--json", "--engines", "warm", *targets).records
    assert [(each["line"], each["cost"] > 0) for each in record["sites"]] == [(9, True), (8, True)]
    assert [[*each["seconds"]] for each in record["builds"]] == [["warm"]] * 2


@pytest.mark.parametrize(
    ("runs", "is_noise"),
    [
        ((1.20, 1.21, 1.19, 1.20), False),
        ((0.80, 0.81, 0.79, 0.80), False),
        ((1.20, 0.95, 1.45, 1.20), True),
        ((1.02, 1.02, 1.02, 1.02), True),
        ((2.00, 2.00), True),
    ],
    ids=["slower", "faster", "scattered", "slight", "too few"],
)
def test_only_a_clear_difference_in_time_is_no_noise(runs, is_noise):
    assert Ratio.of(Timing(runs), Timing((1.0, 1.001, 0.999, 1.0))).is_noise is is_noise


@pytest.mark.parametrize(
    ("printed", "diverges"),
    [("time.process_time_ns()", False), ("sys._jit.is_enabled(), time.process_time_ns()", True)],
    ids=["time", "time and tier"],
)
def test_a_printed_time_is_not_taken_for_a_divergence(runner, write, printed, diverges):
    script = Input.of_file(write(f"import sys, time\nprint({printed})")).script
    stopwatch = Stopwatch(runner, script, Limits())
    for engine in ("warm", "jit") * 2:
        stopwatch.time(engine)
    assert stopwatch.may_diverge() is diverges


def test_the_guards_that_have_words_are_the_vm_s():
    families = Path(__file__).parents[2] / "vm/refvm/quickening/families"
    source = "".join(each.read_text() for each in families.glob("*.py"))
    made = {f"{each}_is_compact" for each in ("left", "right", "owner")}
    made |= {"same_global_entries", "same_builtin_entries"}
    assert reasons.GUARDS.keys() - {*re.findall(r"def (\w+)", source)} == made


def test_pystats_kinds_of_failure_are_named_within_their_family():
    kinds = {"SPEC_FAIL_OUT_OF_RANGE": 4, "SPEC_FAIL_ITER_LIST": 13, "SPEC_FAIL_ATTR_MUTABLE": 13}
    counts = {"opcode[LOAD_ATTR].specialization.deferred": 50}
    for kind in 4, 13, 20:
        counts[f"opcode[LOAD_ATTR].specialization.failure_kinds[{kind}]"] = kind
    family = families_in(counts, kinds)["LOAD_ATTR"]
    assert family.deferred == 50
    assert [*family.failures] == ["kind 20", "SPEC_FAIL_ATTR_MUTABLE", "SPEC_FAIL_OUT_OF_RANGE"]
