"""`scripts/seeded-faults`, on faults that the first programs of a campaign decide."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).parents[2] / "scripts" / "seeded-faults"


def seed(pattern):
    arguments = "--target", "3.15.1", "--count", "100", "--only", pattern
    return subprocess.run([sys.executable, SCRIPT, *arguments], capture_output=True, text=True)


def test_a_campaign_catches_a_fault():
    done = seed("LOAD_ATTR_SLOT.same_type_version")
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"same_type_version +\d+ .*(mispredicted|vm-quick)", done.stdout)
    assert "1 of 1 faults caught" in done.stdout


def test_a_survivor_fails_the_run_even_if_it_is_explained():
    done = seed("trace.within_budget")
    assert done.returncode == 1, done.stdout + done.stderr
    assert "survives: never tripped" in done.stdout
    assert "0 of 1 faults caught" in done.stdout
