"""The VM runs inside a target, and so do its tests. This starts tests/vm in each dialect."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parent.parent / "scripts"


def run_inside(release, *arguments):
    command = [sys.executable, SCRIPTS / "test-vm", "--target", release, "-q", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_vm_suite_passes(dialect):
    run_inside(dialect)


@pytest.mark.slow
@pytest.mark.parametrize("release", ["3.13.2", "3.14.0", "3.14.7t"])
def test_the_plain_tier_on_early_and_free_threaded_releases(release):
    # gh-127773 is in 3.13.2, so there the VM has to disagree with its host.
    # A frame that outlives its generator is a dangling pointer in 3.13.2 itself.
    chosen = "(plain or type_cache) and not frames_outlive"
    run_inside(release, "test_language.py", "test_type_cache.py", "-k", chosen)


def test_conformance_counts_what_passes_natively_and_fails_in_the_vm(write):
    write("", "test/__init__.py")
    write("", "test/support.py")
    suite = write(
        """
        import operator, unittest
        class Tests(unittest.TestCase):
            def test_both(self): pass
            def test_neither(self): self.fail()
            def test_stub(self):
                seen_natively = operator.attrgetter("__code__")(Tests.test_both)
                self.assertIs(seen_natively, Tests.test_both.__code__)
        """,
        "test/test_grammar.py",
    ).parent
    command = [SCRIPTS / "conformance", "--target", "3.14.8", "--suite", suite, "grammar"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert done.returncode == 1
    assert "test_stub" in done.stdout
    assert done.stdout.split()[-4:] == ["total", "2", "1", "(50.00%)"]
