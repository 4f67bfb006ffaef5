"""Checks scripts, each on the target that it or the user asks for."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fuzzvm.compare import Result, Verdict
from fuzzvm.compare.addresses import ScriptRunner
from fuzzvm.compare.deopts import Report, examine
from fuzzvm.compare.scripts import check_script
from fuzzvm.errors import InputError
from fuzzvm.inputs import header
from fuzzvm.inputs.config import load_config
from fuzzvm.inputs.source import decode, encode, require_source
from fuzzvm.targets import Runner, Target, cache, prove, resolve
from fuzzvm.targets.engines import QUICK, WARM
from fuzzvm.worker.protocol import Limits, Script


@dataclass(frozen=True)
class Choices:
    """What the user chose. A script's header, then the project's settings, fill the gaps."""

    target: str | None = None
    engines: Sequence[str] | None = None
    env: tuple[tuple[str, str], ...] = ()
    timeout: float | None = None

    @classmethod
    def of_arguments(
        cls,
        target: str | os.PathLike[str] | None,
        engines: Sequence[str] | None,
        env: Mapping[str, str] | None,
        timeout: float | None,
    ) -> Self:
        """Those of the public functions."""
        require_seconds("timeout", timeout)
        names = list(map(str.strip, engines.split(","))) if isinstance(engines, str) else engines
        spec = None if target is None else os.fspath(target)
        return cls(spec, names, tuple((env or {}).items()), timeout)

    def target_for(self, found: header.Header | None = None) -> Target:
        found = found or header.Header()
        if self.target == "":  # as from an unset variable, which must not stand for the default
            raise InputError("the target is empty: give a path, a command or a version")
        spec = self.target or found.target or load_config().target
        env = {**found.env, **dict(self.env)}
        if header.version_of(spec) and not cache.is_version(spec):
            return _own_build(spec, env)
        return resolve(spec, env)

    def limits_for(self, found: header.Header | None = None) -> Limits:
        return Limits(seconds=self.timeout or (found and found.timeout) or Limits.seconds)


def _own_build(release: str, env: Mapping[str, str]) -> Target:
    """A name such as `3.16.0a1+` cannot be fetched, but the user may have pointed at that build."""
    for spec in (load_config().target, *map(str, cache.linked())):
        with suppress(InputError):
            target = None if cache.is_version(spec) else resolve(spec, env)
            if target and header.Header(affected=(release,)).affects(target.release):
                return target
    raise InputError(
        f"Python {release} is no release that can be fetched: pass --target /path/to/python"
    )


class Checker:
    """Keeps its targets' workers running from one script to the next."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self._runners: dict[Target, Runner] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        for runner in self._runners.values():
            runner.close()

    def runner_for(self, found: header.Header | None) -> Runner:
        target = self.choices.target_for(found)
        if target not in self._runners:
            self._runners[target] = ScriptRunner(prove(target, self.choices.engines))
        return self._runners[target]

    def check(self, path: Path, source: bytes, *, type_cache: bool = True) -> tuple[Target, Result]:
        found = header.parse(decode(source), str(path))
        runner = self.runner_for(found)
        limits = self.choices.limits_for(found)
        engines = self.choices.engines
        result = check_script(runner, path, source, engines, limits, type_cache=type_cache)
        return runner.target, result

    def compare_deopts(self, path: Path, source: bytes, result: Result) -> Report:
        """Follow the sites of a script on which `check` has given `result`."""
        for name in (WARM, QUICK):
            if name not in result.outcomes:
                return Report(skipped=f"{name} is left out")
        if result.verdict is Verdict.INCONCLUSIVE or result.outcomes[WARM].met_limit:
            return Report(skipped="the script has no dependable result")
        found = header.parse(decode(source), str(path))
        script = Script(str(path.absolute()), source)
        return examine(self.runner_for(found), script, self.choices.limits_for(found))


def check(
    source: str | bytes,
    *,
    target: str | os.PathLike[str] | None = None,
    engines: Sequence[str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Result:
    """Run a script's source on a target's engines, with your rights, and compare them.

    The arguments mean what the flags of `fuzzvm check` do. The result has `verdict`, `kind`,
    `blame`, `reason` and `cautions`. Raises `InputError` for bad source or an unusable target.
    """
    choices = Choices.of_arguments(target, engines, env, timeout)
    with as_script(source) as (path, content), Checker(choices) as checker:
        return checker.check(path, content)[1]


def require_seconds(name: str, value: float | None) -> None:
    if value is not None and not 0 < value < 1e6:
        raise InputError(f"the {name} must be a positive number of seconds, not {value}")


@contextmanager
def as_script(source: str | bytes) -> Iterator[tuple[Path, bytes]]:
    """A file that holds `source`, alone in its folder. Errors do not mention its path."""
    if not isinstance(source, str | bytes):
        raise TypeError(f"expected a script's source as str or bytes, not {type(source).__name__}")
    content = encode(source) if isinstance(source, str) else source
    require_source("the source", content)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "script.py")
        path.write_bytes(content)
        try:
            yield path, content
        except InputError as error:
            error.args = (str(error).replace(str(path), "the source"),)
            raise
