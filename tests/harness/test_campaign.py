import json
import math
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from fuzzvm import InputError
from fuzzvm.campaign import Ending, Run, Shard, Store, read_campaign
from fuzzvm.campaign.accounts import account_of_run
from fuzzvm.campaign.history import History
from fuzzvm.campaign.merging import merge_campaigns
from fuzzvm.campaign.numbers import first_gap, joined
from fuzzvm.campaign.pool import LocalPool, _WorkerProcess
from fuzzvm.campaign.records import Point, Waiting
from fuzzvm.campaign.search import Batch, Order
from fuzzvm.campaign.tasks import TaskResult, cpu_seconds
from fuzzvm.causes import Suspect
from fuzzvm.causes.known import Corpus
from fuzzvm.causes.regions import Need, Region
from fuzzvm.causes.triage import Failure
from fuzzvm.cli.program import program
from fuzzvm.compare import Blame, Kind
from fuzzvm.compare.account import status_of
from fuzzvm.compare.cases import Mismatch
from fuzzvm.generate.case import Case, Step
from fuzzvm.generate.catalogue.operations import Operation
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Runner
from fuzzvm.worker.protocol import Limits, Program

FIXTURES = Path(__file__).parent.parent / "fixtures"
FUZZ = "fuzz", "--json", "--target", "3.15.1", "--jobs", "1"
NATIVE = "--engines", "cold,warm,jit"

# The JIT of 3.14.8 and of 3.15.1 goes on reading the old value.
STALE = """\
class A:
    __slots__ = ("v",)
x = A()
x.v = {}
def f():
    for i in range(WARMUP):
        y = x.v
    return y
f()
A.v = 0
observe(f())
"""

FINDING = {
    "format": 1,
    "id": "jit-result-7a82ccdffb",
    "kind": "result",
    "blame": "jit",
    "signature": "jit promoted-global after:class",
    "target": "3.14.8",
    "build": "Python 3.14.8",
    "seed": 1,
    "index": 40,
    "tags": ["operation:subtract", "change:y_shared"],
    "reference": "cold",
    "engine": "jit",
    "expected": "result == 0",
    "actual": "AssertionError: 1",
    "hits": 4,
    "known": False,
    "minimized": True,
    "variants": 0,
    "aliases": ["jit result operation:subtract change:y_shared"],
}


def leave_waiting(folder, *sources, release="3.15.1"):
    with Store(folder) as store:
        run = f"earlier-{len(store.runs)}"
        store.runs[run] = Run(run, 1, release)
        store.waiting += tuple(
            Waiting(
                Suspect(1, index, source, ("change:ours",), Blame.JIT, f"sort {4 * index}"), run
            )
            for index, source in enumerate(sources)
        )
        store.save()


def write_folder(folder, **changes):
    record = {**FINDING, **changes}
    record["sightings"] = [{"target": record["target"], "known": False, "date": folder.name}]
    record["hits_by_run"] = {folder.name: record["hits"]}
    finding = folder / "findings" / record["id"]
    finding.mkdir(parents=True)
    (finding / "finding.json").write_text(json.dumps(record))
    (finding / "repro.py").write_text(f"# of {folder.name}\n")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.glob("**/[!.]*") if path.is_file()}


def ours(folder):
    """The finding that `STALE` leads to. Generated programs may have led to others."""
    [finding] = [each for each in read_campaign(folder).findings if "change:ours" in each.tags]
    return finding


def have_ended(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 60
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not any(map(is_alive, processes))


@pytest.fixture
def running(tmp_path):
    """A campaign in a process of its own, which has just stored a finding."""
    leave_waiting(tmp_path / "fuzzvm-out", STALE.format(1))
    options = "--no-minimize", "--no-corpus", "--unguided", "--seed", "1", "--count", "1000000"
    with subprocess.Popen(
        # No .pyc, which a full disk would cut short.
        [sys.executable, "-B", "-m", "fuzzvm", *FUZZ, *NATIVE, *options],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # Tests that run in a shell's background inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.finding = json.loads(process.stdout.readline())
            process.family = psutil.Process(process.pid).children(recursive=True)
            assert process.family
            yield process
        finally:
            process.kill()


@pytest.mark.slow
def test_a_finding_survives_a_kill_and_is_known_once_in_the_corpus(running, cli, tmp_path):
    running.kill()
    assert have_ended(running.family)
    finding = running.finding
    folder = tmp_path / "fuzzvm-out" / "findings" / finding["id"]
    stored = json.loads((folder / "finding.json").read_text())
    assert (stored["format"], stored["target"], stored["seed"]) == (1, "3.15.1", 1)
    assert (stored["known"], stored["signature"]) == (False, finding["signature"])
    assert (folder / "repro.py").read_text() in (folder / "report.md").read_text()

    (tmp_path / "again.py").write_text(cli("program", folder).out)
    assert cli("run", "--target", "3.15.1", "--engine", "warm", "again.py").out == "0\n"

    assert cli("corpus", "add", folder).status == 0
    leave_waiting(tmp_path / "later", STALE.format(1))
    ran = cli(*FUZZ, *NATIVE, "--no-minimize", "--seed", "1", "--count", "1", "--out", "later")
    [again] = [each for each in ran.records if each.get("id") == finding["id"]]
    assert again["known"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_gives_the_totals(running, tmp_path, number):
    os.killpg(running.pid, number)
    out, err = running.communicate()
    summary = json.loads(out.splitlines()[-1])
    assert (summary["interrupted"], running.returncode) == (True, 1)
    assert "Traceback" not in err
    assert have_ended(running.family)
    run = read_campaign(tmp_path / "fuzzvm-out").runs[-1]
    assert (run.ending, run.programs) == (Ending.INTERRUPTED, summary["programs"])


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_ends_the_run_with_one_line_and_loses_nothing(running, tmp_path):
    resource.prlimit(running.pid, resource.RLIMIT_FSIZE, (20, 20))
    _, err = running.communicate()
    assert running.returncode == 4
    assert "Traceback" not in err
    assert [line for line in err.splitlines() if line.startswith("fuzzvm:")] == [
        "fuzzvm: cannot write to fuzzvm-out: File too large; what it holds is intact"
    ]
    assert have_ended(running.family)
    assert ours(tmp_path / "fuzzvm-out").id == running.finding["id"]


def test_the_batch_of_a_worker_process_that_dies_is_counted_once(fuzz, tmp_path, monkeypatch):
    perform, killed = _WorkerProcess.perform, []

    def die_on_the_second_task(worker, *task):
        process = psutil.Process(worker._process.pid)
        if not killed and not worker._unsent and isinstance(task[0], Order):
            killed.extend([process, *process.children(recursive=True)])
            process.kill()
        return perform(worker, *task)

    monkeypatch.setattr(_WorkerProcess, "perform", die_on_the_second_task)
    recorder = fuzz(tmp_path, 12)
    assert len(killed) > 1 and have_ended(killed)
    assert (recorder.run.programs, recorder.run.searched, recorder.failures) == (
        12,
        (range(12),),
        [],
    )
    assert recorder.run.sweep.blocks == (range(len(recorder.run.sweep.blocks[0])),)


def test_work_that_keeps_failing_is_told_of_and_the_suspect_set_aside(fuzz, runner_for, tmp_path):
    leave_waiting(tmp_path, STALE.format(1))
    abilities = runner_for("3.15.1").abilities
    removed = replace(abilities, target=replace(abilities.target, path=tmp_path / "python"))
    recorder = fuzz(tmp_path, abilities=removed)
    assert [("failed 3 times" in each, "python" in each) for each in recorder.failures] == [
        (True, True)
    ] * 2
    assert (tmp_path / "failed" / "1-0.py").read_text() == STALE.format(1)
    folder = read_campaign(tmp_path)
    assert (folder.programs, folder.waiting, folder.runs[-1].ending) == (0, (), Ending.FAILED)


@pytest.mark.slow
def test_a_finding_is_new_once_on_each_target(fuzz, tmp_path):
    def night(release, value, **changes):
        leave_waiting(tmp_path, STALE.format(value), release=release)
        recorder = fuzz(tmp_path, release=release, **changes)
        return [each.id for each in recorder.new if "change:ours" in each.tags]

    [name] = night("3.14.8", 1)
    entry = Input.of_file(tmp_path / "findings" / name / "repro.py")
    header = replace(entry.header, affected=("3.14.8",), signatures=(ours(tmp_path).signature,))
    assert night("3.14.8", 2, corpus=Corpus((replace(entry, header=header),))) == []
    assert ours(tmp_path).known
    assert night("3.15.1", 3) == [name]
    finding = ours(tmp_path)
    sightings = [(each.target, each.known) for each in finding.sightings]
    assert sightings == [("3.14.8", True), ("3.15.1", False)]
    assert (finding.hits, finding.known, finding.variants) == (3, False, 1)


@pytest.mark.slow
def test_nights_of_shards_share_no_program_and_count_nothing_twice(fuzz, tmp_path):
    merged = tmp_path / "merged"
    leave_waiting(merged, *(STALE.format(n + 1) for n in range(2)))
    for night, count in enumerate((2, 3)):
        shards = [tmp_path / f"{night}-{number}" for number in range(count)]
        for number, folder in enumerate(shards, 1):
            shutil.copytree(merged, folder)
            fuzz(folder, 2, shard=Shard(number, count))
        if night == 0:  # each has confirmed its own suspects, and kept the other's
            assert [len(read_campaign(folder).waiting) for folder in shards] == [1, 1]
            fuzz(shards[1], 2)  # a shard's folder remembers which it is
        result = merge_campaigns(shards, merged)

    numbers = [n for run in result.runs for each in run.searched for n in each]
    assert sorted(numbers) == [*range(4), *range(10**12, 10**12 + 6), 2 * 10**12, 2 * 10**12 + 1]
    blocks = [n for run in result.runs for each in run.sweep.blocks for n in each]
    assert 6 < len(blocks) <= 12 and len(set(blocks)) == len(blocks)
    assert (result.programs, result.history[-1].programs, len(result.runs)) == (12, 12, 7)
    assert max(result.coverage.programs.values()) <= 12
    hits = sum(each.hits for each in result.findings if "change:ours" in each.tags)
    assert (hits, result.waiting, result.shard) == (2, (), Shard())

    before = contents(merged)
    merge_campaigns([*tmp_path.glob("[01]-*"), merged], merged)
    assert contents(merged) == before


def test_merging_keeps_the_id_and_every_reproducer(cli, tmp_path):
    write_folder(tmp_path / "a", id="jit-result-2")
    write_folder(tmp_path / "b", id="jit-crash-1", target="3.15.1", aliases=["other"])
    [summary] = cli("merge", "b", "--out", "a", "--json").records
    assert summary["findings"] == 1
    merged = read_campaign(tmp_path / "a")
    [finding] = merged.findings
    assert (finding.id, finding.hits, finding.aliases[1:]) == ("jit-result-2", 8, ("other",))
    assert [each.target for each in finding.sightings] == ["3.14.8", "3.15.1"]
    texts = [(merged.folder_of(finding) / n).read_text() for n in ("repro.py", "variants/1.py")]
    assert texts == ["# of a\n", "# of b\n"]

    with pytest.raises(InputError, match="missing is not a campaign"):
        merge_campaigns([tmp_path / "a", tmp_path / "missing"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "change", [{"expected": 5}, {"signature": None}, {"tags": [1]}, {"tags": "a"}, {"id": "-a"}]
)
def test_a_value_of_the_wrong_type_is_damage(tmp_path, change):
    write_folder(tmp_path, **change)
    [damage] = read_campaign(tmp_path).damage
    assert "finding.json is damaged" in str(damage) and f"`$.{min(change)}" in str(damage)


@pytest.mark.parametrize("change", [{"signature": None}, {"source": 5}, {"index": []}])
def test_so_is_one_in_a_waiting_suspect(tmp_path, change):
    leave_waiting(tmp_path, "pass")
    record = json.loads((tmp_path / "waiting.json").read_text())
    record["suspects"][0]["suspect"].update(change)
    (tmp_path / "waiting.json").write_text(json.dumps(record))
    [damage] = read_campaign(tmp_path).damage
    assert "waiting.json is damaged" in str(damage)


@pytest.mark.parametrize(
    "change", [{"shard": 1}, {"shard": "3/2"}, {"searched": [[1]]}, {"ending": "well"}]
)
def test_so_is_one_in_a_run(tmp_path, change):
    leave_waiting(tmp_path)
    [path] = tmp_path.glob("runs/*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    [damage] = read_campaign(tmp_path).damage
    assert f"`$.{min(change)}" in str(damage)


@pytest.mark.parametrize(
    ("blame", "options", "rounds"),
    [("jit", [], 20_000), ("specializer", [], 64), ("jit", ["--warmup", "0"], 0)],
)
def test_a_finding_s_program_has_the_loops_that_confirmed_it(tmp_path, blame, options, rounds):
    [folder] = write_folder(tmp_path, blame=blame).glob("findings/*")
    (folder / "program.py").write_text("pass\n")
    ran = CliRunner().invoke(program, [str(folder), *options])
    assert ran.stdout.endswith(f"\nWARMUP = {rounds}\n\npass\n")


def test_gaps_are_the_numbers_not_yet_searched():
    rng = random.Random(0)
    for _ in range(300):
        starts = [rng.randrange(40) for _ in range(rng.randrange(6))]
        ranges = [range(start, start + rng.randrange(8)) for start in starts]
        numbers, start, handed_out = joined(ranges), 0, []
        while start < 60:
            gap = first_gap(numbers, start, rng.randint(1, 5))
            handed_out += gap
            start = gap.stop
        assert handed_out == sorted(set(range(start)).difference(*ranges))


def test_the_history_of_a_long_run_is_bounded_and_even():
    history = History()
    for second in range(50_000):
        if history.is_due(second):
            history.add(Point("2026-01-01", second, 0, 0, 0, {}, 0))
    times = [point.elapsed for point in history.points]
    assert 100 <= len(times) <= 200
    assert times == list(range(0, 50_000, times[1]))


@pytest.mark.parametrize("text", ["0/2", "3/2", "2", "a/b", "1/2/3", "1/0", "1/99999"])
def test_a_shard_that_cannot_be_is_refused(text):
    with pytest.raises(ValueError):
        Shard.parse(text)


def test_a_second_campaign_on_one_folder_is_refused(cli, tmp_path):
    with Store(tmp_path / "fuzzvm-out"):
        ran = cli(*FUZZ, *NATIVE, "--count", "1")
    assert ran.status == 2
    assert "another campaign is using" in ran.err


@pytest.mark.parametrize("name", ["campaign.json", "waiting.json", "runs/a.json"])
def test_a_folder_in_a_newer_format_is_refused_and_left_alone(fuzz, write, tmp_path, name):
    state = write('{"format": 99}', name)
    with pytest.raises(InputError, match="has format 99"):
        fuzz(tmp_path)
    assert contents(tmp_path) == {state: b'{"format": 99}'}


@pytest.fixture
def whole(fuzz, tmp_path):
    """A folder with a file of every kind."""
    folder = tmp_path / "whole"
    leave_waiting(folder, STALE.format(1))
    fuzz(folder)
    leave_waiting(folder, "pass", release="3.13.16")
    return folder


def test_damaged_files_are_set_aside_and_the_rest_goes_on(whole, fuzz, cli, tmp_path):
    paths = [path.relative_to(whole) for path in whole.glob("**/*.json")]
    assert {"campaign", "waiting", "finding"} < {path.stem for path in paths}
    for number, path in enumerate(paths):
        folder, out = shutil.copytree(whole, tmp_path / f"{number}"), tmp_path / f"out-{number}"
        torn = (b"", b'{"format": 1}', (folder / path).read_bytes()[:40])[number % 3]
        (folder / path).write_bytes(torn)
        before, notes = contents(folder), []
        merged = merge_campaigns([folder, whole], out, notes.append)
        assert contents(folder) == before
        assert (ours(out), merged.programs, len(merged.waiting)) == (ours(whole), 1, 1)

        with Store(folder, notes.append) as store:
            assert store.seed == 1
        assert [f"{folder / path} is damaged" in each for each in notes] == [True, True]
        assert set(before.values()) <= set(contents(folder).values())
        for each in (folder, out):
            assert [kept.read_bytes() for kept in each.glob(f"damaged/*/{path}")] == [torn]
            assert read_campaign(each).damage == ()

    (whole / "waiting.json").write_text("{")
    ran = cli(*FUZZ, *NATIVE, "--no-minimize", "--no-corpus", "--count", "1", "--out", whole)
    assert ran.records[-1]["programs"] == 1
    assert "waiting.json is damaged: it is not a JSON object; set aside as" in ran.err


def test_a_server_s_time_counts_once_when_it_has_ended(runner, monkeypatch):
    """With the harness's own time left out, all that is counted is the server's."""
    busy = Program("import time\nwhile time.process_time() < 0.3:\n    pass", 0)
    monkeypatch.setattr("time.process_time", lambda: 0.0)

    def reaped():
        return sum(os.times()[2:4])

    with Runner(runner.abilities) as own:
        before = cpu_seconds(own)
        own.run("warm", busy, Limits())
        assert cpu_seconds(own) >= before + 0.25  # in whole ticks of the clock
    assert cpu_seconds(own) == reaped() >= before + 0.25


def test_a_campaign_is_not_charged_for_what_its_process_did_before(fuzz, tmp_path, monkeypatch):
    times, process_time, hour = os.times, time.process_time, 3600
    monkeypatch.setattr("os.times", lambda: os.times_result(each + hour for each in times()))
    monkeypatch.setattr("time.process_time", lambda: process_time() + 2 * hour)
    assert 0 < fuzz(tmp_path).run.cpu_seconds < hour


def test_a_rejected_suspect_is_kept_with_the_reason(fuzz, tmp_path):
    leave_waiting(tmp_path, "observe('nothing is wrong')\n")
    recorder = fuzz(tmp_path)
    [text] = [t for t in map(Path.read_text, tmp_path.glob("rejected/*.py")) if "is wrong" in t]
    reason, source = text.split("\n", 1)
    assert source == "observe('nothing is wrong')\n"
    assert reason.startswith("# Rejected: ") and "alone" in reason
    assert (recorder.run.unconfirmed["jit"], read_campaign(tmp_path).waiting) == (1, ())


HARMLESS = [f"observe({number})  # {'long' * 100}" for number in range(4)]


def leave_waiting_with_regions(folder, *sources):
    with Store(folder) as store:
        regions = [Region(Blame.JIT, (Need("operation", (each,)),)) for each in sources]
        store.waiting = tuple(
            Waiting(Suspect(1, 0, source, (), Blame.JIT, region.key, region=region), "earlier")
            for source, region in zip(sources, regions, strict=True)
        )
        store.save()


def tasks_in_order(fuzz, folder, *sources):
    """Spell a run's tasks: `c` confirms one of these suspects, and `s` searches.

    Confirming is charged so much that its share of the budget is used up at once.
    """
    letters = []

    class Charging(LocalPool):
        def submit(self, task, *more):
            if isinstance(task, Order):
                letters.extend("s" * bool(task.items))
            else:
                letters.extend("c" * (task.source in sources))
            return super().submit(task, *more)

        def _perform(self, task, *more):
            done = super()._perform(task, *more)
            return done if isinstance(task, Order) else replace(done, cpu_seconds=10**6)

    leave_waiting_with_regions(folder, *sources)
    assert fuzz(folder, count=5, pool=Charging).waiting == 0
    return "".join(letters)


def test_suspects_are_confirmed_at_once_until_the_run_is_red_and_then_the_search_goes_first(
    fuzz, tmp_path
):
    assert re.fullmatch("c{4}s+", tasks_in_order(fuzz, tmp_path / "green", *HARMLESS))
    red = tasks_in_order(fuzz, tmp_path / "red", *HARMLESS, STALE.format(1))
    assert re.fullmatch("c+s+c+", red) and red.count("c") == 5


def test_a_red_run_goes_on_confirming_while_failures_of_new_shapes_keep_coming(fuzz, tmp_path):
    mismatch, work = Mismatch(Blame.JIT, "warm", "jit", Kind.RESULT), []
    steps = [Step(Operation(f"family {number}", "x")) for number in range(8)]
    failures = [Failure(0, Case((each,), ()), mismatch) for each in steps]

    class Flooding(LocalPool):
        """Every task costs a second, and every order turns up a failure of another shape."""

        def _perform(self, task, *more):
            if isinstance(task, Suspect):
                work.append("confirm")
                return replace(super()._perform(task, *more), cpu_seconds=1)
            work.append("sort" if task.failures else "search")
            return TaskResult(Batch(task.items, unsorted=[failures.pop()] if failures else []), 1)

    leave_waiting_with_regions(tmp_path, *HARMLESS, STALE.format(1))
    assert fuzz(tmp_path, pool=Flooding).waiting == 0
    assert re.search("sort (confirm )+sort", " ".join(work)), work


@pytest.mark.parametrize(("grace", "status", "waiting"), [(math.inf, 1, 0), (0, 3, 1)])
def test_a_run_whose_time_is_up_settles_its_news_or_is_not_green(
    fuzz, tmp_path, monkeypatch, grace, status, waiting
):
    monkeypatch.setattr("fuzzvm.campaign.coordinator._GRACE_SECONDS", grace)
    leave_waiting(tmp_path, STALE.format(1))
    recorder = fuzz(tmp_path, seconds=-1)
    ours = [each for each in read_campaign(tmp_path).waiting if "change:ours" in each.suspect.tags]
    # As if it had compared a program, so that only the suspect stands between it and green.
    run = replace(recorder.run, programs=1, engines={"cold": 1, "warm": 1})
    account = account_of_run(run, [], recorder.news(), recorder.waiting)
    assert (status_of(account), len(ours)) == (status, waiting)


@pytest.mark.parametrize("version", ["0.1.0", "0acd449"])
def test_an_earlier_release_s_suspects_are_confirmed_and_its_guide_is_left_alone(
    fuzz, tmp_path, version
):
    folder = shutil.copytree(FIXTURES / version / "campaign", tmp_path / "campaign")
    shutil.rmtree(folder / "findings")  # so that the suspect cannot be a hit of one
    stored = json.loads((folder / "waiting.json").read_text())
    stored["suspects"] = [min(stored["suspects"], key=lambda each: len(each["suspect"]["source"]))]
    (folder / "waiting.json").write_text(json.dumps(stored))
    before = read_campaign(folder)
    [waiting] = before.waiting
    [release] = {run.target for run in before.runs if run.id == waiting.run}
    fuzz(folder, release=release, engines=("cold", "warm", "jit"))
    after = read_campaign(folder)
    programs = [(after.folder_of(each) / "program.py").read_text() for each in after.findings]
    assert waiting.suspect.source in programs and after.waiting == ()
    guide = (FIXTURES / version / "campaign/guide.json").read_bytes()
    assert (folder / "guide.json").read_bytes() == guide
