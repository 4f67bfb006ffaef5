"""Checks scripts, each on the target that it or the user asks for."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fuzzvm import header
from fuzzvm.config import load_config
from fuzzvm.deopts import Report, examine
from fuzzvm.errors import InputError
from fuzzvm.oracle import Result, Verdict
from fuzzvm.oracle.scripts import check_script, decode, encode
from fuzzvm.protocol import Limits, Script
from fuzzvm.targets import Runner, Target, cache, prove, resolve
from fuzzvm.targets.engines import QUICK, WARM


@dataclass(frozen=True)
class Choices:
    """What the user chose. A script's header, then the project's settings, fill the gaps."""

    target: str | None = None
    engines: Sequence[str] | None = None
    env: tuple[tuple[str, str], ...] = ()
    timeout: float | None = None

    def target_for(self, found: header.Header | None = None) -> Target:
        found = found or header.Header()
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
            self._runners[target] = Runner(prove(target, self.choices.engines))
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
    if timeout is not None and not 0 < timeout < 1e6:
        raise InputError(f"the timeout must be a positive number of seconds, not {timeout}")
    if isinstance(engines, str):
        engines = engines.split(",")
    if isinstance(source, str):
        source = encode(source)
    spec = None if target is None else os.fspath(target)
    choices = Choices(spec, engines, tuple((env or {}).items()), timeout)
    with Checker(choices) as checker, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "script.py")
        path.write_bytes(source)
        return checker.check(path, source)[1]
