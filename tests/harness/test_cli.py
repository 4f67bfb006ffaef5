import json

import pytest

from fuzzvm.targets import resolve

TARGET = "--target", "3.15.1"


def test_check_shows_the_first_difference_engine_by_engine(cli, corpus_folder):
    ran = cli("check", corpus_folder / "gh-156399.py")  # the header names the target
    rows = [line.split() for line in ran.out.splitlines()]
    assert ran.status == 1
    assert "diverge on 3.15.1 (result, blame: specializer)" in ran.out
    assert ["cold", "['property']"] in rows
    assert ["warm", "['namespace',", "'property']"] in rows
    assert ["vm-plain", "['property']"] in rows


def test_check_json_goes_on_past_a_bad_file(cli, write):
    resolve("3.12.15")  # fetching it would write to stderr
    good = write("print(1)", "a folder/café.py")
    ran = cli("check", "--json", "--target", "3.12.15", "missing.py", good)
    [record] = ran.records
    assert ran.status == 2
    assert ran.err == "fuzzvm: cannot read missing.py: No such file or directory\n"
    assert record["file"] == str(good)
    assert (record["verdict"], record["kind"], record["blame"]) == ("agree", None, None)
    assert record["engines"] == ["cold", "warm"]
    assert {"jit", "vm-plain"} <= record["left_out"].keys()
    assert {"deopts", "sites"} <= record.keys()


def test_inconclusive_is_status_3_and_output_stays_text(cli, write):
    script = write("import os; print('\\x1b[2J', os.getpid())")
    ran = cli("check", *TARGET, "--engines", "cold,warm", script)
    assert ran.status == 3
    assert "\\x1b[2J" in ran.out


def test_the_target_comes_from_the_project_s_settings(cli, write):
    write('[tool.fuzzvm]\ntarget = "3.12.15"', "pyproject.toml")
    ran = cli("run", "--engine", "warm", write("import sys; print(sys.version_info[:3])"))
    assert ran.out == "(3, 12, 15)\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", *TARGET, "--engines", "cold,hot"], "there is no engine 'hot'"),
        (["check", *TARGET, "--engines", "cold"], "two engines"),
        (["check", "--timeout", "0"], "positive duration"),
        (["check", "--env", "NAME"], "KEY=VALUE"),
        (["run", "--target", "3.12.15", "--engine", "jit"], "3.12.15 cannot run jit"),
        (["run", "--engine", "warm", "--trace"], "need a VM engine"),
    ],
)
def test_bad_usage_is_status_2(cli, write, arguments, message):
    ran = cli(*arguments, write("pass"))
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err


@pytest.mark.parametrize("engine", ["cold", "vm-plain"])
def test_run_passes_on_arguments_streams_and_status(cli, write, tmp_path, engine):
    script = write("import os, sys; print(sys.argv[1:], input(), os.environ['A']); sys.exit(9)")
    options = "--engine", engine, "--env", "A=b", "--stats", "stats.json"
    ran = cli("run", *TARGET, *options, script, "--flag", "x", stdin="typed\n")
    assert (ran.status, ran.out, ran.err) == (9, "['--flag', 'x'] typed b\n", "")
    instructions = json.loads((tmp_path / "stats.json").read_text())["instructions"]
    assert (instructions > 10) == (engine == "vm-plain")


@pytest.mark.parametrize("engine", ["warm", "vm-plain"])
def test_run_s_traceback_has_only_the_script_s_frames(cli, write, engine):
    ran = cli("run", *TARGET, "--engine", engine, write("def f(): 1 / 0\nf()"))
    assert ran.status == 1
    assert ran.err.count('File "') == ran.err.count('script.py"') == 2


def test_run_includes_packages_and_traces(cli, write, tmp_path):
    write("for n in range(1000): pass", "library.py")
    script = write("import library")
    counts = []
    for options in ["--trace"], ["--include", "library"]:
        ran = cli("run", *TARGET, "--stats", "stats.json", *options, script)
        assert ran.status == 0
        assert bool(ran.err) == ("--trace" in options)
        counts.append(json.loads((tmp_path / "stats.json").read_text())["instructions"])
    assert counts[0] < 100 < 2000 < counts[1]


@pytest.mark.parametrize(
    ("source", "seconds", "status"),
    [("while 1: pass", 0.3, 3), ("import os; os.abort()", 600, 134)],
)
def test_run_reports_a_timeout_or_a_crash(cli, write, source, seconds, status):
    ran = cli("run", *TARGET, "--engine", "warm", "--timeout", seconds, write(source))
    assert ran.status == status
