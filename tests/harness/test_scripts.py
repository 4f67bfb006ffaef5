"""Scripts as people bring them."""

import subprocess

import pytest

from fuzzvm import InputError
from fuzzvm.oracle.scripts import read_script

LIKE_PYTHON = {
    "bom and crlf": b"\xef\xbb\xbfif 1:\r\n\tprint('\xc3\xa9')\r\n",
    "cookie": b"# coding: latin-1\nprint(ascii('\xe9'))\n",
    "empty": b"",
    "main": b"import sys, __main__\nprint(__name__, __file__, sys.argv, sys.path[0], __spec__)\n"
    b"print(sorted(globals()), vars(__main__) is globals(), type(__builtins__), type(__loader__))",
    "sibling": b"import helper, struct; print(helper.VALUE, struct.VALUE)",
    "sys.exit": b"import sys; print('a'); sys.exit(7)",
    "os._exit": b"import os; print('a', flush=True); os._exit(5)",
    "stdin": b"import sys; print(repr(sys.stdin.read()))",
    "teardown": b"class A:\n def __del__(self, say=print): say('bye')\na = A()",
    "environment": b"import os; print([name for name in os.environ if 'JIT' in name])",
    "builtins": b"import builtins; builtins.len = builtins.type = None; print(1)",
    "newer syntax": b"type T = int\nprint(t'{1}'.values)",
}


@pytest.mark.parametrize("name", LIKE_PYTHON)
def test_every_engine_runs_it_as_python_does(check, runner, write, name):
    write("VALUE = 1", "helper.py")
    if name == "sibling":
        write("VALUE = 2", "struct.py")
    result = check(LIKE_PYTHON[name])
    stock = subprocess.run(
        [runner.target.path, "-B", write(LIKE_PYTHON[name])],
        env=runner.target.environment(),
        input=b"",
        capture_output=True,
    )
    assert result.verdict == "agree"
    assert list(result.outcomes) == list(runner.abilities.names)
    for outcome in result.outcomes.values():
        assert (outcome.stdout, outcome.status) == (stock.stdout, stock.returncode)


def test_a_printed_stack_agrees(check):
    assert check("import traceback; traceback.print_stack()").verdict == "agree"


def test_addresses_agree(check):
    assert (
        check("print(object(), lambda: 0, hex(id([]))); raise KeyError(repr(iter('')))").verdict
        == "agree"
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import time; print(time.time())", "not deterministic"),
        ("import random; print(random.random())", "not deterministic"),
        ("while True: pass", "time limit"),
        ("while True: print('x' * 999)", "output limit"),
    ],
)
def test_inconclusive_with_the_cause(check, source, cause):
    seconds = 0.2 if cause == "time limit" else 60
    result = check(source, seconds=seconds, engines=["cold", "warm", "jit"])
    assert result.verdict == "inconclusive"
    assert cause in result.reason


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"x = (\n", "line 1"),
        (b"# coding: nonsense\n", "encoding"),
        (b"x = '\xff'\n", "(?i)utf-8"),
        (b"x = " + b"-" * 100_000 + b"1", "nested too deeply"),
    ],
    ids=["syntax", "cookie", "bytes", "nesting"],
)
def test_source_that_does_not_compile(check, source, message):
    with pytest.raises(InputError, match=message):
        check(source)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"\x7fELF\0\0", "binary"), ("x".encode("utf-16"), "UTF-16"), (b"#" * (9 << 20), "8 MiB")],
    ids=["binary", "utf-16", "huge"],
)
def test_files_that_are_not_source(write, content, message):
    with pytest.raises(InputError, match=message):
        read_script(write(content))
