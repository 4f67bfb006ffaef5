"""The pytest plugin, as another project meets it."""

from dataclasses import replace

import pytest

from fuzzvm.inputs import header


@pytest.fixture
def entry(write, corpus_folder):
    """Writes a program whose bug came with 3.12, with these changes to its header."""
    text = (corpus_folder / "attributeerror-context.py").read_text()

    def entry(name, source=text, **changes):
        write(header.attach(replace(header.parse(text, ""), **changes), source), name)

    return entry


def test_it_goes_red_when_a_list_is_wrong_either_way(cli_process, entry):
    entry("right.py")
    entry("wrong.py", affected=("3.11.17",))
    targets = "--fuzzvm-target=3.11.17", "--fuzzvm-target=3.12.15"
    ran = cli_process("right.py", "wrong.py", "-s", *targets, module="pytest")
    assert "2 failed, 1 passed, 1 xfailed" in ran.out
    assert "3.11.17 is listed as affected" in ran.out
    assert "3.12.15 is not listed as affected" in ran.out
    assert ["cold", "['owner']"] in [line.split() for line in ran.out.splitlines()]
    assert "['owner']" not in ran.out.partition("FAILURES")[0], "pytest imported an entry"


def test_under_xdist_nothing_passes_that_was_not_put_to_the_test(cli_process, entry):
    entry("bugs/healthy.py", "pass", affected=())
    entry("bugs/no-jit.py", "pass", affected=(), blame="jit")
    entry("bugs/no-module.py", "import annotationlib", affected=())
    entry("bugs/newer-syntax.py", "t''", affected=(), target="3.14.8")
    entry("bugs/listed-but-broken.py", "import annotationlib")
    entry("bugs/other-blame.py", blame="runtime")
    slow = "for _ in range(10**5): pass"
    entry("bugs/uncached-too-slow.py", slow, affected=(), blame="runtime", timeout=0.4)
    ran = cli_process("-n2", "-rA", "--fuzzvm-target=3.12.15", module="pytest")
    assert "3 failed, 1 passed, 3 skipped" in ran.out
    assert "PASSED bugs/healthy.py" in ran.out
    assert "jit left out" in ran.out and "ModuleNotFoundError" in ran.out
    assert "The header blames runtime" in ran.out
    assert "says nothing about this bug without uncached" in ran.out


def test_it_leaves_other_projects_alone(cli_process, write):
    source = '''
    import sys
    SAMPLE = """
    # /// script
    # [tool.fuzzvm]
    # affected = ["3.14.0"]
    # ///
    """
    def test_little_is_loaded():
        loaded = {name for name in sys.modules if name.startswith("fuzzvm")}
        assert loaded == {"fuzzvm", "fuzzvm.errors", "fuzzvm.pytest_plugin"}
    '''
    write(source, "test_theirs.py")
    write(b"\xff\0 not Python", "data.py")
    assert "= 1 passed in" in cli_process(module="pytest").out
