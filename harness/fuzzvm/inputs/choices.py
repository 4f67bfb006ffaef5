"""What the user chose. A script's header, then the project's settings, fill the gaps."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fuzzvm.errors import InputError
from fuzzvm.inputs import header
from fuzzvm.inputs.config import load_config
from fuzzvm.targets import Abilities, Target, cache, prove, resolve
from fuzzvm.targets.breakage import prove_against, raise_if_broken
from fuzzvm.targets.interpreter import CannotStart
from fuzzvm.worker.protocol import Limits

# Exported variables that tune the tiers can only be meant for the target. Other PYTHON* ones are
# the harness's, and those that change nothing that is compared go without a word.
_FOR_THE_TARGET = "PYTHON_JIT_", "PYTHON_UOPS_"
_HARMLESS = (
    "PYTHON_JIT",
    "PYTHONUNBUFFERED",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHON_VERSION",
    "PYTHON_SHA256",
)


@dataclass(frozen=True)
class Choices:
    target: str | None = None
    engines: Sequence[str] | None = None
    env: tuple[tuple[str, str], ...] = ()
    timeout: float | None = None
    options: tuple[str, ...] = ()
    """For `-X`."""
    stress: bool = False
    """Lower the JIT's thresholds, as a search does."""
    baseline: str | None = None

    def target_for(self, found: header.Header | None = None) -> Target:
        found = found or header.Header()
        if self.target == "":  # as from an unset variable, which must not stand for the default
            raise InputError("the target is empty: give a path, a command or a version")
        spec = self.target or found.target or load_config().target
        exported = {
            name: value for name, value in os.environ.items() if name.startswith(_FOR_THE_TARGET)
        }
        env = {**found.env, **exported, **dict(self.env)}
        is_branch = header.version_of(spec) and not cache.is_version(spec)
        try:
            target = _own_build(spec, env) if is_branch else resolve(spec, env)
        except CannotStart as failure:
            if self.baseline is not None:
                raise_if_broken(failure, self._baseline_for(found))
            raise
        return replace(target, options=tuple(dict.fromkeys(found.options + self.options)))

    def abilities_for(self, target: Target, found: header.Header | None = None) -> Abilities:
        """What `target` is proved to run. A baseline gets the same environment and options."""
        if self.baseline is None:
            return prove(target, self.engines)
        return prove_against(target, self._baseline_for(found), self.engines)

    def _baseline_for(self, found: header.Header | None) -> Target:
        try:
            return replace(self, target=self.baseline, baseline=None).target_for(found)
        except InputError as error:
            raise InputError(f"--baseline: {error}") from None

    def limits_for(self, found: header.Header | None = None) -> Limits:
        return Limits(seconds=self.timeout or (found and found.timeout) or Limits.seconds)


def dropped_env(target: Target) -> tuple[str, ...]:
    """The exported `PYTHON*` variables that the target does not get as they are."""
    passed = target.environment()
    ours = (name for name in os.environ if name.startswith("PYTHON") and name not in _HARMLESS)
    return tuple(
        sorted(
            name
            for name in ours
            if name not in dict(target.env) and passed.get(name) != os.environ[name]
        )
    )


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
