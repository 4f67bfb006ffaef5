import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from fuzzvm.campaign import read_campaign
from fuzzvm.targets import resolve

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(tmp_path):
    with distributed.LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path / "dask",
    ) as cluster:
        yield cluster


@pytest.fixture
def add_node(cluster, tmp_path):
    """Starts a worker on which the command `target-python` is the given release."""
    nodes = []

    def add_node(release):
        command = "distributed.cli.dask_worker", cluster.scheduler_address, "--host", "127.0.0.1"
        options = "--nthreads", "1", "--no-nanny", "--no-dashboard"
        options += "--dashboard-address", "127.0.0.1:0", "--local-directory", tmp_path / "dask"
        environment = having(release, tmp_path)
        nodes.append(subprocess.Popen([sys.executable, "-m", *command, *options], env=environment))
        while len(cluster.scheduler.workers) < sum(each.poll() is None for each in nodes):
            time.sleep(0.05)
        assert nodes[-1].poll() is None
        return nodes[-1]

    yield add_node
    for node in nodes:
        node.kill()
        node.wait()


def having(release, tmp_path):
    folder = tmp_path / release
    if not folder.exists():
        folder.mkdir()
        (folder / "target-python").symlink_to(resolve(release).path)
    return {**os.environ, "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


def test_nodes_come_and_go_and_each_program_counts_once(cluster, add_node, tmp_path):
    doomed = add_node("3.14.8")
    add_node("3.15.1")
    options = "--target", "target-python", "--engines", "cold,warm", "--seed", "1", "--count", "30"
    options += "--no-minimize", "--no-corpus", "--json", "--cluster", cluster.scheduler_address
    with subprocess.Popen(
        [sys.executable, "-m", "fuzzvm", "fuzz", *options],
        cwd=tmp_path,
        env=having("3.14.8", tmp_path),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as campaign:
        try:
            # Stopped once it has a worker process, and so a task that the campaign needs.
            while not has_lane(doomed.pid):
                assert campaign.poll() is None
                time.sleep(0.01)
            doomed.send_signal(signal.SIGSTOP)
            heir = add_node("3.14.8")
            doomed.kill()
            out, err = campaign.communicate()
        finally:
            campaign.kill()

    assert "refused: its target is Python 3.15.1" in err
    assert not has_lane(heir.pid)
    summary = json.loads(out.splitlines()[-1])
    assert (summary["programs"], summary["engines"]["warm"], summary["failures"]) == (30, 30, [])
    [run] = read_campaign(tmp_path / "fuzzvm-out").runs
    assert run.searched == (range(30),)
    assert run.sweep.blocks == (range(summary["sweep"]["done"]),) and summary["cases"] > 30


def has_lane(pid):
    try:
        return any("campaign.tasks" in str(p.cmdline()) for p in psutil.Process(pid).children())
    except psutil.Error:  # a child of the proofs, which has just ended
        return False


def test_a_bad_address_gets_one_line(cli):
    ran = cli("fuzz", "--target", "3.14.8", "--engines", "cold,warm", "--cluster", "127.0.0.1:x")
    assert ran.status == 2
    assert ran.err.splitlines()[-1].startswith("fuzzvm: --cluster '127.0.0.1:x' is not an address")
