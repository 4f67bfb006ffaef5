"""The VM runs inside a target, and so do its tests. This starts tests/vm in each dialect."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent.parent / "scripts" / "test-vm"


def run_inside(release, *arguments):
    command = [sys.executable, SCRIPT, "--target", release, "-q", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("release", ["3.13.16", "3.14.8", "3.15.1"])
def test_the_vm_suite_passes(release):
    run_inside(release)


@pytest.mark.parametrize("release", ["3.13.2", "3.14.0", "3.14.7t"])
def test_the_plain_tier_on_early_and_free_threaded_releases(release):
    # gh-127773 is in 3.13.2, so there the VM has to disagree with its host.
    run_inside(release, "test_language.py", "test_type_cache.py", "-k", "plain or type_cache")
