"""Deopt counts and their three signals, on real interpreters."""

import json
import subprocess
from dataclasses import replace

import pytest

from fuzzvm import deopts
from fuzzvm.campaign import Store
from fuzzvm.campaign.records import Waiting
from fuzzvm.campaign.search import Item, Order, search
from fuzzvm.generate.client import vm_source_of
from fuzzvm.worker.protocol import Limits, Program, Sampling, Script

RELEASES = "3.13.16", "3.14.8", "3.15.1"

TWO_CLASSES = """
class A:
    def __init__(self):
        self.x = 1
class B(A):
    pass
def get(o):
    return o.x
for _ in range(100):
    get(A())
print([get(B()) for _ in range({others})])
"""
STORM = """
class Slotted:
    __slots__ = ("x",)
class Dynamic:
    def __getattr__(self, name):
        return 1
def get(o):
    return o.x
o = Slotted()
o.x = 1
for _ in range(100):
    get(o)
print(sum(get(Dynamic()) for _ in range(300)))
"""
SAME_VALUE_PROPERTY = """
import types
class Settings(types.ModuleType):
    level = property(lambda self: "same")
conf = Settings("conf")
vars(conf)["level"] = "same"
print({conf.level for _ in range(100)})
"""
SAME_VALUE_MEMBER = """
import enum
class Gear(enum.Enum):
    LOW = 1
class Computed(enum.Enum):
    def __get__(self, obj, owner):
        return self
def read():
    return Gear.LOW
member = Gear.LOW
for _ in range(100):
    read()
member.__class__ = Computed
print(read() is member)
"""


@pytest.fixture
def examine(runner_for):
    def examine(source, release="3.15.1"):
        return deopts.examine(runner_for(release), Script("/s.py", source.encode()), Limits())

    return examine


def site_on(report, line, instruction="LOAD_ATTR"):
    (site,) = (
        s for s in report.sites if (s.place.line, s.place.instruction) == (line, instruction)
    )
    return site


def test_check_gives_seven_misses_on_both_sides(cli, write):
    ran = cli("check", "--json", "--fail-on", "deopt", write(TWO_CLASSES.format(others=7)))
    (record,) = ran.records
    (site,) = (s for s in record["sites"] if (s["line"], s["instruction"]) == (8, "LOAD_ATTR"))
    assert (site["cpython"]["misses"], site["vm"]["misses"]) == (7, 7)
    assert site["cpython"]["specialized"] == site["vm"]["specialized"] == "LOAD_ATTR_INSTANCE_VALUE"
    totals = record["deopts"]
    assert totals["agreed"] == totals["sites"] == len(record["sites"])
    assert (ran.status, totals["mismatches"]) == (0, 0)


@pytest.mark.parametrize("release", RELEASES)
def test_misses_are_counted_across_a_new_specialization(examine, release):
    site = site_on(examine(TWO_CLASSES.format(others=200), release), 8)
    assert (site.cpython.misses, site.vm.misses, site.cpython.final.value) == (53, 53, 52)


@pytest.mark.parametrize("release", RELEASES)
def test_misses_are_counted_on_the_way_out_of_a_recursion(examine, release):
    report = examine(
        "def down(n):\n"
        "    try:\n"
        "        return down(n - 1) if n else 1 / n\n"
        "    finally:\n"
        "        not [None, n][n % 2]\n"
        "try: down(150)\n"
        "except ZeroDivisionError: pass\n",
        release,
    )
    (site,) = (site for site in report.sites if site.missed)
    assert site.cpython.misses == site.vm.misses > 53
    assert report.totals.agreed == report.totals.sites


def test_sparse_samples_leave_cpythons_misses_unknown(runner):
    program = Program(TWO_CLASSES.format(others=7), 0)
    (row,) = runner.run_batch(["warm", "vm-quick"], [program], Limits())
    site = site_on(deopts.compare(row["warm"], row["vm-quick"], every_site=True), 8)
    assert (site.cpython.misses, site.vm.misses, site.agreed) == (None, 7, True)


def test_a_difference_that_is_gone_by_the_end_is_still_a_misprediction(runner):
    source = TWO_CLASSES.format(others="WARMUP") + "observe(0)\nfor _ in range(99): get(B())"
    warm, quick = (
        runner.run(engine, Program(source, others), Limits(), sampling=Sampling.SPARSE)
        for engine, others in (("warm", 7), ("vm-quick", 8))
    )
    report = deopts.compare(warm, replace(quick, stdout=warm.stdout))
    (signal,) = (each for each in report.signals if each.line == 8)
    assert (signal.kind, signal.blame, signal.guard) == ("mispredicted", "vm", "same_type_version")
    assert signal.site.cpython.final == signal.site.vm.final
    assert "at 45 against LOAD_ATTR_INSTANCE_VALUE at 44" in signal.evidence


@pytest.mark.parametrize(
    ("source", "release", "instruction"),
    [
        (SAME_VALUE_PROPERTY, "3.14.8", "LOAD_ATTR_MODULE"),
        (SAME_VALUE_MEMBER, "3.15.1", "LOAD_ATTR_CLASS_WITH_METACLASS_CHECK"),
    ],
    ids=["module", "member"],
)
def test_a_missing_guard_shows_although_the_values_agree(cli, write, source, release, instruction):
    ran = cli("check", "--json", "--target", release, write(source))
    (record,) = ran.records
    (signal,) = record["signals"]
    assert (ran.status, record["verdict"], record["deopts"]["mismatches"]) == (0, "agree", 1)
    assert (signal["signal"], signal["specialization"]) == ("unsound", instruction)


@pytest.mark.parametrize("release", RELEASES)
def test_the_storm_is_flagged_where_cpython_never_backs_off(examine, release):
    found = [(each.kind, each.line, each.guard) for each in examine(STORM, release).signals]
    assert found == [("storm", 8, "same_type_version")] * (release != "3.13.16")


def test_only_fail_on_makes_a_signal_fail(cli, write):
    path = write(STORM)
    assert cli("check", "--engines", "warm,vm-quick", path).status == 0
    ran = cli("check", "--engines", "warm,vm-quick", "--fail-on", "deopt", path)
    assert ran.status == 1 and "LOAD_ATTR_SLOT on line 8 keeps missing" in ran.out


@pytest.mark.parametrize(
    "source",
    [
        "import os\nfor b in os.urandom(400): not (b if b % 2 else None)",
        "for o in {type(n, (), {'x': 1})() if n < 'c' else 1j for n in 'ab' * 99}: not o",
        "def down(n): return -n + down(n + 0.5)\ntry: down(1)\nexcept RecursionError: pass",
    ],
    ids=["chance", "addresses", "recursion depth"],
)
def test_what_tiers_may_differ_in_gives_no_signal(examine, source):
    report = examine(source)
    assert report.sites and report.signals == ()


def test_a_reproducer_fails_only_where_the_storm_is(runner_for, write):
    runner, subject = runner_for("3.15.1"), Program(STORM, 0)
    [storm] = deopts.examine(runner, subject, Limits()).signals
    assert storm.signature == "specializer deopt storm LOAD_ATTR same_type_version"
    path = write(deopts.reproducer(runner, subject, storm, Limits()).encode())
    statuses = [
        subprocess.run([runner_for(release).target.path, path], capture_output=True).returncode
        for release in ("3.15.1", "3.13.16")
    ]
    assert statuses == [1, 0]
    assert deopts.examine(runner_for("3.13.16"), subject, Limits()).signals == ()


def test_generated_programs_are_predicted(runner_for, dialect):
    runner = runner_for(dialect)
    sources = [vm_source_of(runner, 1, index) for index in range(100)]
    rows = runner.run_batch(["warm", "vm-quick"], [Program(s, 64) for s in sources], Limits())
    pairs = [(row["warm"], row["vm-quick"]) for row in rows]
    totals = sum((deopts.compare(*pair).totals for pair in pairs), deopts.Totals())
    assert totals.agreed >= 0.99 * totals.sites > 2000 and totals.missed > 20
    listed = (deopts.compare(*pair, every_site=True).totals for pair in pairs)
    assert sum(listed, deopts.Totals()) == totals


def test_explain_shows_the_history_under_the_line(cli, write):
    lines = cli("explain", "--all", write(TWO_CLASSES.format(others=7))).out.splitlines()
    at = lines.index("    8 |     return o.x")
    assert lines[at + 1].endswith("> LOAD_ATTR_INSTANCE_VALUE, 99 hits, 7 misses")
    assert lines[at + 6].split()[1:] == ["miss", "x7", "(same_type_version)", "miss", "x7"]


def test_explain_shows_cpython_alone_where_there_is_no_vm(cli, write):
    ran = cli("explain", "--all", "--target", "3.12.15", write(TWO_CLASSES.format(others=7)))
    assert ran.status == 0 and "7 misses" in ran.out and "3.13 or later" in ran.out
    assert "Minimizing" not in ran.err


def test_compare_shows_the_storm(cli, write):
    ran = cli("compare", "--json", "--target", "3.13.16", "--target", "3.15.1", write(STORM))
    (record,) = ran.records
    (site,) = record["sites"]
    assert (ran.status, record["verdict"], site["line"]) == (0, "agree", 8)
    assert [(b["specialized"], b["signals"]) for b in site["builds"]] == [
        (None, []),
        ("LOAD_ATTR_SLOT", ["storm"]),
    ]


def test_slots_after_the_items_of_a_tuple_are_predicted(runner):
    source = "class A(tuple): __slots__ = 'a'\nx = A()\nfor _ in range(9):\n    x.a = 1\n    x.a"
    [row] = runner.run_batch(["warm", "vm-quick"], [Program(source, 0)], Limits())
    assert row["warm"].exception is None
    totals = deopts.compare(row["warm"], row["vm-quick"]).totals
    assert totals.agreed == totals.sites > 0


def test_compare_shows_results_and_sets_chance_aside(cli, write):
    files = (
        write("import sys; print(sys.version_info.minor)", "version.py"),
        write("import os; print(os.urandom(8))", "chance.py"),
    )
    targets = "--target", "3.13.16", "--target", "3.14.8"
    ran = cli("compare", "--json", "--engines", "warm", *targets, *files)
    version, chance = ran.records
    assert (ran.status, version["results"][0]["values"]) == (1, ["13", "14"])
    assert chance["verdict"] == "inconclusive"
    assert cli("compare", "--target", "3.14.8", files[0]).status == 2


def test_a_campaign_counts_sites_and_stores_deopt_findings(
    cli, runner, plan_for, tmp_path, monkeypatch
):
    """It is handed a storm, so that nothing hangs on what the generator happens to make."""
    plan = plan_for(engines=("warm", "vm-quick"))
    with monkeypatch.context() as patch:
        patch.setattr("fuzzvm.generate.printing.program", lambda *_: STORM)
        batch = search(runner, plan, Order((Item(0, 0),)))
    assert batch.deopt_totals.agreed == batch.deopt_totals.sites > 0
    with Store(tmp_path / "out") as store:
        store.waiting = tuple(
            Waiting(replace(each, tags=("change:ours",)), "earlier") for each in batch.suspects
        )
        store.save()

    options = "--target", "3.15.1", "--engines", "warm,vm-quick", "--no-corpus", "--json"
    ran = cli("fuzz", "--count", 2, "--seed", 1, "--jobs", 1, "--out", "out", *options)
    assert ran.records[-1]["deopts"]["agreed"] > 0
    stored = [json.loads(p.read_text()) for p in tmp_path.glob("out/findings/*/finding.json")]
    assert {finding["kind"] for finding in stored if "change:ours" in finding["tags"]} == {"deopt"}


def in_a_batch(runner, source):
    [row] = runner.run_batch(["warm", "vm-quick"], [Program(source, 0)], Limits())
    return deopts.compare(row["warm"], row["vm-quick"])


@pytest.mark.parametrize(("threshold", "compared"), [(5, False), (0, True)])
def test_callbacks_of_the_collector_are_no_misprediction(runner, threshold, compared):
    source = f"""
import gc
calls = []
gc.callbacks.append(lambda phase, info: calls.append(phase.upper))
gc.set_threshold({threshold})
gc.collect(0)
observe(len([[n] for n in range(100)]))
"""
    report = in_a_batch(runner, source)
    assert (report.skipped is None, report.signals) == (compared, ())


def test_code_that_only_the_vm_runs_after_an_unsound_hit_is_no_misprediction(runner_for):
    source = SAME_VALUE_PROPERTY.replace('self: "same"', 'self: str("same")')
    report = in_a_batch(runner_for("3.14.8"), source)
    assert [signal.kind for signal in report.signals] == ["unsound"]
    assert not all(site.agreed for site in report.sites)


def test_a_lazy_import_stored_in_plain_globals_makes_their_loads_miss(runner):
    source = "for i in range(9):\n    G = __lazy_import__('math') if i > 5 else 1\n"
    source += "    (lambda: G)()\n"
    row = runner.run_batch(["warm", "vm-quick"], [Program(source, 0)], Limits())[0]
    totals = deopts.compare(*row.values()).totals
    assert totals.missed == totals.missed_agreed == 1


@pytest.mark.parametrize("name", ["__mro__", "__name__", "b"])
def test_only_a_search_of_a_class_gives_it_a_version(runner_for, name):
    source = f"class A:\n    __slots__ = 'b'\nA.{name}\n[A() for _ in range(10)]\n"
    report = deopts.examine(runner_for("3.13.16"), Program(source, 1), Limits())
    assert report.totals.sites == report.totals.agreed > 0


@pytest.mark.parametrize("use", ["A().b = 0", "with A():\n        pass"], ids=["store", "with"])
def test_a_search_for_a_slot_or_special_method_gives_a_class_its_version(runner_for, use):
    source = f"class A:\n    __slots__ = 'b'\ntry:\n    {use}\nexcept TypeError:\n    pass\n"
    program = Program(source + "[A() for _ in range(10)]\n", 1)
    report = deopts.examine(runner_for("3.13.16"), program, Limits())
    assert report.totals.sites == report.totals.agreed > 0
