"""Makes a marked build: a copy of the target's binary in which chosen lines each set a byte.

Only the files that hold those lines are compiled again, by the build's own commands, and without
optimization so that the compiler's DWARF line directives are exact. A store is added behind each
directive for a chosen line. Unlike gcov's counts, such marks can be read after each case, in a
sandbox and after a crash. The build's folder and its source tree are only read.
"""

import hashlib
import os
import platform
import re
import shlex
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from fuzzvm.patch.lines import Line
from fuzzvm.patch.trees import Tree
from fuzzvm.targets import Target, cache, processes
from fuzzvm.worker.protocol import MARKS_ADDRESS

_RUNTIME = Path(__file__).with_name("marks.c")
_GOAL = "marked-python"
_RULES = f"""
{_GOAL}: Programs/python.o $(LIBRARY_OBJS) $(SHAREDMODS)
\t$(LINKCC) $(PY_CORE_LDFLAGS) $(LINKFORSHARED) -o $@ Programs/python.o $(LIBRARY_OBJS) \
$(LIBS) $(MODLIBS) $(SYSLIBS)
\t$(CC) -c -o assembler
"""
_OUTPUT = re.compile(r"\s-o\s+(\S+)")
_FILE = re.compile(r'^\s*\.file\s+(\d+)\s+(?:"([^"]*)"\s+)?"([^"]*)"', re.MULTILINE)
_LOCATION = re.compile(r"^\s*\.loc\s+(\d+)\s+(\d+)\b.*\n", re.MULTILINE)


class CannotMark(Exception):
    """Its argument says why it cannot be known which lines of this build run."""


@dataclass(frozen=True)
class MarkedBuild:
    target: Target
    marks: Mapping[Line, int]
    """The number of each line's mark. A line without code has none."""
    size: int
    """All numbers are below it."""


def marked_build(target: Target, tree: Tree, wanted: Iterable[Line]) -> MarkedBuild:
    """Return the build for these lines. It is kept among the facts about builds."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise CannotMark("lines can be marked only on Linux x86-64")
    lines = sorted(wanted)
    key = hashlib.sha256(ascii((target.identity, lines, MARKS_ADDRESS)).encode()).hexdigest()[:24]
    folder = cache.folder() / "facts" / f"marked-{key}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            numbers = _Marking(target.path.parent, tree, lines, Path(draft)).build()
            Path(draft, "marks.json").write_bytes(msgspec.json.encode(numbers))
            with suppress(OSError):  # another command has just made the same
                Path(draft).rename(folder)
    numbers = msgspec.json.decode((folder / "marks.json").read_bytes(), type=list[int])
    # The binary is not where it would find its library, and its own modules have to come first.
    path = os.pathsep.join([str(folder), *target.import_path])
    env = *target.env, ("PYTHONHOME", str(folder)), ("PYTHONPATH", path)
    marked = replace(target, path=folder / _GOAL, env=env)
    return MarkedBuild(marked, {lines[number]: number for number in numbers}, len(lines))


class _Marking:
    def __init__(self, home: Path, tree: Tree, lines: Sequence[Line], out: Path) -> None:
        """`home` is the folder of the build, and `out` gets what is made."""
        self._home, self._tree, self._lines, self._out = home, tree, lines, out
        root = tree.root.resolve()
        self._numbers = {(root / each.path, each.number): at for at, each in enumerate(lines)}
        self._commands = self._commands_by_output()

    def build(self) -> list[int]:
        """Return the numbers of the lines that have got a mark."""
        files = self._tree.including(dict.fromkeys(each.path for each in self._lines))
        objects = [f"{each[:-1]}o" for each in files if each.endswith(".c")]
        objects = [each for each in objects if each in self._commands]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            marks = dict(zip(objects, pool.map(self._compile, objects), strict=True))
        marked = {name for name, numbers in marks.items() if numbers}
        for output, command in self._commands.items():
            if output.endswith(".so") and marked.intersection(command.split()):
                self._link(output, marked)
        sizes = f"-DMARKS_ADDRESS={MARKS_ADDRESS}", f"-DMARKS_COUNT={len(self._lines) + 1}"
        self._link(_GOAL, marked, *sizes, str(_RUNTIME))
        return sorted(set[int]().union(*marks.values()))

    def _commands_by_output(self) -> dict[str, str]:
        """Have `make` print what it would do if every object were out of date."""
        if not (self._home / "Programs/python.o").is_file():
            raise CannotMark(f"{self._home} does not hold the objects of its build")
        rules = self._out / "rules.mk"
        rules.write_text(_RULES, "utf-8")
        # Even a dry run would remake a makefile that is not a goal, and run a nested `make`.
        dry = "--dry-run", "--what-if=pyconfig.h", "MAKE=:", "Makefile"
        printed = self._run(shlex.join(["make", "-f", "Makefile", "-f", str(rules), *dry, _GOAL]))
        commands = printed.replace("\\\n", " ").splitlines()
        return {found[1]: each for each in commands if (found := _OUTPUT.search(each))}

    def _compile(self, name: str) -> set[int]:
        """Make the marked form of one object, and return the numbers of its marks."""
        assembly, placed = self._own(name).with_suffix(".s"), set[int]()
        self._run(self._command(name, assembly, "-S", "-O0", "-g1", "-fno-lto", "-w"))
        text = assembly.read_text("utf-8", "surrogateescape")
        files = {n: self._home.joinpath(*parts).resolve() for n, *parts in _FILE.findall(text)}

        def mark(location: re.Match[str]) -> str:
            number = self._numbers.get((files[location[1]], int(location[2])))
            if number is None:
                return location[0]
            placed.add(number)
            return f"{location[0]}\tmovb $1, {MARKS_ADDRESS + number}\n"  # it needs no register

        assembly.write_text(_LOCATION.sub(mark, text), "utf-8", "surrogateescape")
        if placed:
            self._run(self._command("assembler", self._own(name), str(assembly)))
        assembly.unlink()
        return placed

    def _link(self, output: str, marked: set[str], *more: str) -> None:
        words = self._command(output, self._out / Path(output).name, *more).split(" ")
        self._run(" ".join(shlex.quote(str(self._own(e))) if e in marked else e for e in words))

    def _own(self, name: str) -> Path:
        return self._out / name.replace("/", "-")

    def _command(self, output: str, path: Path, *more: str) -> str:
        """Return the command for this output with further arguments, writing to `path` instead."""
        return f"{_OUTPUT.sub('', self._commands[output])} {shlex.join([*more, '-o', str(path)])}"

    def _run(self, command: str) -> str:
        # Under a user's `make`, its flags would reach ours.
        env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
        done = processes.capture(["/bin/sh", "-c", command], env, self._home)
        if done.returncode:
            lines = done.stderr.strip().splitlines() or [f"status {done.returncode}"]
            error = next((each for each in lines if "error" in each), lines[-1])
            raise CannotMark(f"{command.split()[0]} fails in {self._home}: {error}")
        return done.stdout
