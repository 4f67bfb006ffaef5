"""Makes a program into a script for a bug report, and proves that the script works."""

import ast
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from fuzzvm.compare import Blame, Kind, deopts
from fuzzvm.compare.outcomes import shown
from fuzzvm.inputs import header
from fuzzvm.inputs.source import encode
from fuzzvm.reduce.forms import CHECK, forms, without_observe
from fuzzvm.reduce.passes import Parser
from fuzzvm.reduce.records import Divergence, Reproducer
from fuzzvm.reduce.stage import Stage
from fuzzvm.targets.engines import JIT
from fuzzvm.worker.protocol import Ending, Outcome, Program, Script
from fuzzvm.worker.snippets import text_of

_ASSERTIONS_TRIED = 3
_CRASH_RUNS = 32
_HANG_SECONDS = 2.0
_SHORT = 30


def make_reproducer(
    stage: Stage, parser: Parser, divergence: Divergence, source: str
) -> Reproducer | None:
    """The most readable form that fails where the bug is and passes on the reference, if any."""
    if divergence.signal:
        found = deopts.confirm(stage.runner, _bare(stage, source), divergence.signal, stage.limits)
        if isinstance(found, str):
            return None
        return Reproducer(found.reproducer, found.difference.expected, found.difference.actual)

    aspect = divergence.difference.aspect
    if stage.path is None and aspect != "observations":
        source = without_observe(source)
    with tempfile.TemporaryDirectory() as folder:
        bench = _Bench(stage, divergence, Path(folder, "repro.py"))
        for form in forms(parser, source, aspect):
            text = with_header(stage, divergence, _spaced(form))
            for candidate, claim in islice(bench.completions(text), _ASSERTIONS_TRIED):
                if actual := bench.failure(candidate, asserts=bool(claim)):
                    return Reproducer(candidate, claim or "it exits with status 0", actual)
    return None


def with_header(stage: Stage, divergence: Divergence, text: str) -> str:
    target = stage.runner.target
    env = {**dict(target.env), **_stock_env(divergence)}
    found = header.Header(blame=divergence.blame, kind=divergence.kind, target=target.release)
    return encode(header.attach(replace(found, env=env), text)).decode(errors="replace")


class _Bench:
    """Runs would-be reproducers, each in a new process and alone in a folder."""

    def __init__(self, stage: Stage, divergence: Divergence, path: Path) -> None:
        self._runner, self._limits = stage.runner, stage.limits
        self._divergence = divergence
        self._path = path

    def completions(self, form: str) -> Iterator[tuple[str, str]]:
        """The form with an assertion in place, and what that claims."""
        check = CHECK.search(form)
        if check is None:
            yield form, ""
            return
        before, name, after = form[: check.start()], check[1], form[check.end() :]
        if self._divergence.kind in (Kind.CRASH, Kind.HANG):
            yield before + after.lstrip(), ""
            return
        # It takes one line, as the assertion will: exceptions carry line numbers.
        code = f"{text_of('aspects')}\nrecord(value, {name!r})"
        recording = f"{before}exec({code!a}, {{'value': {name}}}){after}"
        for claim, subject in self._claims(recording):
            message = subject if len(subject) <= _SHORT else name
            yield f"{before}assert {claim}, {message}{after}", claim

    def _claims(self, recording: str) -> Iterator[tuple[str, str]]:
        """What holds on the reference and not on the suspect, each with what it is about."""
        # The file has another name here, so that an answer which holds the name cannot pass.
        script = Script(str(self._path.with_stem("recording")), encode(recording))
        right, wrong = (
            _aspects(self._runner.run(engine, script, self._limits))
            for engine in (self._divergence.reference, self._divergence.suspect)
        )
        for (subject, word), literals in right.items():
            others = wrong.get((subject, word), set())
            if word and not others:
                yield f"{word!a} in {subject}", subject
            elif not word and len(literals) == 1:
                [literal] = literals
                if any(ast.literal_eval(literal) != ast.literal_eval(each) for each in others):
                    relation = "is" if literal in ("None", "True", "False") else "=="
                    yield f"{subject} {relation} {literal}", subject
        for subject, word in wrong:
            if word and (subject, word) not in right:
                yield f"{word!a} not in {subject}", subject

    def failure(self, text: str, *, asserts: bool) -> str | None:
        """How the script fails on the stock interpreter, if it does and passes on the reference."""
        self._path.write_bytes(encode(text))
        script, kind = Script(str(self._path)), self._divergence.kind
        for salt in (0, 1):
            reference = self._divergence.reference
            passed = self._runner.run(
                reference, replace(script, hash_seed=salt), self._limits, salt
            )
            if passed.ending is not Ending.FINISHED or passed.status or passed.abstention:
                return None
        if kind is Kind.HANG:
            seconds = max(min(_HANG_SECONDS, self._limits.seconds), 10 * passed.cpu_seconds)
            return "it hangs" if self._run_suspect(seconds).met_limit else None
        if kind is Kind.CRASH:
            runs = (self._run_suspect() for _ in range(_CRASH_RUNS))
            crashes = list(islice((run for run in runs if run.ending is Ending.CRASH), 2))
            return f"it {shown(crashes[1], 'ending', 0)}" if len(crashes) == 2 else None
        # Stock runs have a random hash seed, and a failure must not hang on it or on an address.
        for _ in range(2):
            run = self._run_suspect()
            if run.ending is not Ending.FINISHED or not run.status or run.abstention:
                return None
            said = run.exception or run.stderr.decode(errors="replace")
            if asserts and "AssertionError" not in said:
                return None
        errors = re.findall(r"^\w[\w.]*(?:[:(].*)?$", said, re.MULTILINE)
        return str(errors[-1]) if errors else f"it exits with status {run.status}"

    def _run_suspect(self, seconds: float | None = None) -> Outcome:
        limits = replace(self._limits, seconds=seconds or self._limits.seconds)
        if self._divergence.blame is Blame.VM:
            return self._runner.run(self._divergence.suspect, Script(str(self._path)), limits)
        return self._runner.run_stock(self._path, _stock_env(self._divergence), limits)


def _aspects(outcome: Outcome) -> dict[tuple[str, str], set[str]]:
    """By expression and word. There are several literals if the check is reached several times."""
    found: dict[tuple[str, str], set[str]] = {}
    for line in re.findall(rb"^aspect (\(.*\))$", outcome.stdout, re.MULTILINE):
        subject, literal, word = ast.literal_eval(line.decode())
        found.setdefault((subject, word), set()).add(literal)
    return found


def _bare(stage: Stage, source: str) -> Script | Program:
    return Script(stage.path, encode(source)) if stage.path else Program(source, 0)


def _stock_env(divergence: Divergence) -> dict[str, str]:
    return {"PYTHON_JIT": "1"} if divergence.suspect == JIT else {}


def _spaced(source: str) -> str:
    """A blank line after each top-level definition, and none between a class and its body."""
    if '"""' in source or "'''" in source:
        return source
    source = re.sub(r":\n\n+", ":\n", source)
    return re.sub(r"(?m)^((?:async def|def|class) .*\n(?:\n* .*\n)+)(?=\S)", "\\1\n", source)
