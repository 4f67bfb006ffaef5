"""Scripts as people bring them."""

import subprocess
import textwrap
from dataclasses import replace

import pytest

from fuzzvm import InputError
from fuzzvm.causes.minimizer import minimize_script
from fuzzvm.inputs import header
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import decode, read_script
from fuzzvm.worker.protocol import Limits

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


@pytest.fixture
def bug(corpus_folder):
    return (corpus_folder / "attributeerror-context.py").read_text().rpartition("# ///\n")[2]


def minimized(path):
    result = minimize_script(Input.of_file(path), Choices("3.15.1", ["cold", "warm"]))
    assert result.cause.signature == "specializer LOAD_ATTR_PROPERTY raising:AttributeError"
    assert result.reproducer
    return result.source


@pytest.mark.usefixtures("newest_only")
@pytest.mark.slow
def test_a_bug_in_every_disguise_at_once_is_minimized(bug, write):
    text = (
        "# é\n# coding: cp1252\nimport os, sys\n"
        "print('€', sys.stdin.read(), object(), id(sys))\n"
        "open(os.path.join(os.path.dirname(__file__), 'data.txt')).close()\n"
        f"if __name__ == '__main__':\n{textwrap.indent(bug, '    ')}"
        "sys.stdout.flush(); os._exit(4)\n"
    )
    data = write("", "mes données/data.txt")
    source = text.replace("    ", "\t").replace("\n", "\r\n").encode("cp1252")
    script = write(source, "mes données/un café.py")
    assert "data.txt" not in minimized(script)
    assert set(script.parent.iterdir()) == {data, script}


@pytest.mark.usefixtures("newest_only")
def test_a_bug_in_a_sibling_is_minimized_to_one_script(bug, write):
    write(bug + "\nif __name__ == '__main__': raise SystemExit", "lib/deep.py")
    write("from lib.deep import *\ndef greet(): print('hello')", "helper.py")
    assert "import" not in minimized(write("import helper as h\nh.greet()"))


@pytest.mark.parametrize(
    "source",
    [
        b"\xef\xbb\xbf# \xc3\xa9\r\n",
        b"# coding: latin-1\r# \xe9\r",
        b"# \xe9\n# coding: latin-1\n",
    ],
)
def test_decoding(source):
    assert "# é" in decode(source).split("\n")


def test_a_header_survives_trailing_blanks():
    text = header.attach(header.Header(target="3.13.2"), "").replace("\n", " \n")
    assert header.parse(text, "x").target == "3.13.2"


def test_a_header_pasted_with_no_break_spaces_is_not_silently_ignored():
    text = header.attach(header.Header(target="3.13.2"), "").replace(" ", "\xa0")
    with pytest.raises(InputError, match="plain space"):
        header.parse(text, "x")


def test_an_address_agrees_in_any_base(check):
    assert (
        check("n = id([]); print(n, f'{n:x} {n:#018X}')", engines=["cold", "warm"]).verdict
        == "agree"
    )


@pytest.mark.usefixtures("runner")  # which fetches the release
def test_bisect_refuses_what_no_release_compiles(cli, write):
    ran = cli("bisect", "--offline", "--series", "3.15", write("x = ("))
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)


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
        ("import time; print(time.ctime())", "not deterministic"),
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


ON_A_STOCK_STACK = """
import inspect, sys, warnings
def dive(depth=0):
    try: return dive(depth + 1)
    except RecursionError: return depth
class Node:
    def __init__(self, depth): self.child = depth and Node(depth - 1)
def deepest():
    for depth in range(200):
        try: Node(depth)
        except RecursionError: return depth
print(sys._getframe().f_back, len(inspect.stack()), dive())
warnings.warn("from above the script", stacklevel=2)
for _ in range(50): Node(3)
for limit in 50, 20, 6:
    sys.setrecursionlimit(limit)
    print(dive(), deepest())
"""


@pytest.mark.parametrize("release", ["3.11.17", "3.12.15", "3.13.16", "3.14.8", "3.15.1"])
def test_warm_has_the_stack_of_plain_python(runner_for, write, release):
    """A specialized constructor meets the limit only where a chunk of the data stack ends."""
    runner, script = runner_for(release), Input.of_file(write(ON_A_STOCK_STACK)).script
    stock = runner.run("stock", script, Limits())
    assert stock.stdout.startswith(b"None 1 99")
    for fresh in (True, False):
        warm = runner.run("warm", replace(script, fresh=fresh), Limits())
        assert (warm.stdout, warm.stderr) == (stock.stdout, stock.stderr)


def test_a_bug_not_far_past_a_low_recursion_limit_shows(check):
    source = ON_A_STOCK_STACK.partition("def deepest")[0] + (
        "for _ in range(50): Node(3)\nsys.setrecursionlimit(40)\nNode(65)"
    )
    assert check(source, "3.14.8", ["cold", "warm"]).blame == "specializer"
