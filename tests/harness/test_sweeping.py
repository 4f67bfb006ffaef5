"""How campaigns go through the sweep: counted, resumed, sharded, and printed again."""

import shutil
from itertools import islice
from typing import NamedTuple

import pytest

from fuzzvm.campaign import Ending, Shard, Store, read_campaign
from fuzzvm.campaign.agenda import agenda, sweep_of
from fuzzvm.campaign.coverage import Coverage
from fuzzvm.campaign.merging import merge_campaigns
from fuzzvm.campaign.records import swept
from fuzzvm.campaign.search import Item, Order, search
from fuzzvm.targets import Runner

FUZZ = "fuzz", "--json", "--target", "3.15.1", "--no-minimize", "--no-corpus"
COUNT = 6


class Searched(NamedTuple):
    folder: object
    totals: dict


@pytest.fixture(scope="module")
def searched(cli_in, tmp_path_factory):
    """A run on every engine, and on two jobs, whose tasks end in any order."""
    folder = tmp_path_factory.mktemp("searched")
    options = "--unguided", "--keep-programs", "kept", "--count", COUNT, "--seed", 5, "--jobs", 2
    return Searched(folder, cli_in(folder, *FUZZ, *options).records[-1])


def blocks_of(run):
    return {at for each in run.sweep.blocks for at in each}


def test_every_engine_runs_and_the_totals_say_what_was_tried(searched):
    totals, [run] = searched.totals, read_campaign(searched.folder / "fuzzvm-out").runs
    assert totals["programs"] == totals["engines"]["jit"] == COUNT
    assert len(totals["engines"]) == 6 and all(totals["engines"].values())
    assert totals["cases"] == run.cases > 10 * COUNT
    sweep = totals["sweep"]
    assert COUNT / 2 < sweep["done"] == len(blocks_of(run)) <= COUNT
    assert sweep["done"] < sweep["singles"] < sweep["pairs"] < sweep["total"]
    assert totals["cpu_seconds"] > 0
    assert {"findings", "deopts"} <= totals.keys()
    hit = totals["coverage"]["hit"]
    assert 0 < hit["reached"] == hit["total"] - len(hit["never_reached"]) < hit["total"]
    assert Coverage(run.coverage).never_reached("guard")


def test_each_kept_program_is_made_again_from_its_seed_and_number(searched, cli):
    kept = searched.folder / "kept"
    assert {path.name for path in kept.glob("*.py")} == {f"5-{n}.py" for n in range(COUNT)}
    for index in range(3):  # two are blocks of the sweep, and the second is left to chance
        script = cli("program", "--target", "3.15.1", "--seed", 5, "--index", index).out
        assert script.endswith((kept / f"5-{index}.py").read_text())


def test_a_second_run_resumes_and_does_no_block_twice(searched, cli, tmp_path):
    folder = shutil.copytree(searched.folder / "fuzzvm-out", tmp_path / "fuzzvm-out")
    totals = cli(*FUZZ, "--count", 2, "--jobs", 1).records[-1]
    assert (totals["seed"], totals["programs"]) == (5, 2)
    with Store(folder) as store:
        assert store.searched(5) == (range(COUNT + 2),)
    campaign = read_campaign(folder)
    assert [run.ending for run in campaign.runs] == [Ending.FINISHED] * 2
    assert (campaign.history[-1].programs, campaign.targets) == (COUNT + 2, ("3.15.1",))
    assert campaign.history[-1].reached["hit"] >= searched.totals["coverage"]["hit"]["reached"]
    first, second = map(blocks_of, campaign.runs)
    assert second and sorted([*first, *second]) == [*range(totals["sweep"]["done"])]


@pytest.mark.slow
def test_another_seed_goes_on_with_the_sweep_and_another_build_starts_anew(fuzz, tmp_path):
    first = fuzz(tmp_path).run
    assert blocks_of(first) == {0}
    assert blocks_of(fuzz(tmp_path, seed=2).run) == {1}
    other = fuzz(tmp_path, release="3.14.8").run
    assert blocks_of(other) == {0} and other.sweep.name != first.sweep.name


def test_the_shards_of_a_sweep_share_no_block_and_leave_none_out(plan_for):
    plan = plan_for()
    total, positions = sweep_of(plan).total, []
    for number in 1, 2, 3:
        items = islice(agenda(plan, Shard(number, 3), (), ()), total)
        positions += [at for _, at in items if at is not None and at < total]
    assert sorted(positions) == [*range(total)]


def test_merged_shards_add_up_and_a_later_run_fills_the_gap(fuzz, tmp_path):
    runs = [fuzz(tmp_path / f"{n}", shard=Shard(n, 2)).run for n in (1, 2)]
    merged = merge_campaigns([tmp_path / "1", tmp_path / "2"], tmp_path / "merged")
    assert sum(map(len, swept(merged.runs, runs[0].sweep.name))) == 2
    assert blocks_of(fuzz(merged.folder).run) == {1}


def test_the_vm_plays_a_case_of_some_programs_and_cpython_every_case(runner, plan_for):
    plan = plan_for(engines=("cold", "warm", "vm-plain"))
    items = [*islice(agenda(plan, Shard(), (), ()), 1000)]
    spared = next(each for each in items if not plan.programs.is_for_the_vm(*each))
    batch = search(runner, plan, Order((items[0], spared)))
    assert (batch.engines["warm"], batch.engines["vm-plain"]) == (2, 1)
    assert batch.coverage.without_vm == 1
    assert batch.coverage.of("uop") == {}  # which only the JIT could show


def test_the_vm_s_jit_loads_what_it_compiled_in_an_earlier_task(runner, plan_for):
    plan, order = plan_for(engines=("cold", "vm-jit")), Order((Item(0, 0),))
    with Runner(runner.abilities) as own:
        batches = [search(own, plan, order) for _ in range(2)]
    assert [each.coverage.cached for each in batches] == [0, 1]
    assert [(each.engines["vm-jit"], each.suspects) for each in batches] == [(1, [])] * 2
