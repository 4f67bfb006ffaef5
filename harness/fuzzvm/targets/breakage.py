"""Turns a target that fails a proof, which its baseline passes, into a finding.

A patch can crash the optimizer or switch it off altogether. No program can be compared on such a
build, yet that is the patch's bug, and neither bad input nor a failure of fuzzvm.
"""

import signal
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from fuzzvm.errors import HarnessError, InputError
from fuzzvm.targets import engines, processes
from fuzzvm.targets.baseline import with_baseline
from fuzzvm.targets.engines import JIT, NATIVE, WARM, Engine
from fuzzvm.targets.interpreter import CannotStart, Target
from fuzzvm.targets.proofs import HOT_LOOP, STOCK_WARMUP, Abilities, ProofFailed, prove
from fuzzvm.worker.protocol import Ending, Outcome

_LOOP = f"WARMUP, seen = {STOCK_WARMUP}, []\nobserve = seen.append\n{HOT_LOOP}"
_OPTIMIZED = {
    WARM: _LOOP + 'assert seen[0], "a hot loop has no specialized instruction"\n',
    JIT: _LOOP + 'assert seen[1], "a hot loop has no executor"\n',
}
_IMPORTS = """\
import ast, ctypes, dataclasses, dis, enum, json, pickle, platform, sysconfig, typing
platform.python_version()
sysconfig.get_config_vars()
"""
_THROUGH_FUZZVM = """\
# No standalone script was found, so this has fuzzvm prove the engine on the running build.
import subprocess, sys
proof = "import sys; from fuzzvm.targets import prove, resolve; "
proof += "sys.exit({engine!r} not in prove(resolve(sys.argv[1], {env!r}), []).engines)"
status = subprocess.run([{python!r}, "-I", "-c", proof, sys.executable]).returncode
assert status == 0, "the engine {engine} does not work"
"""
# An instruction that is monitored does not specialize.
_UNSPECIALIZED = """\
import sys
sys.monitoring.use_tool_id(4, "fuzzvm")
sys.monitoring.set_events(4, sys.monitoring.events.INSTRUCTION)
"""


@dataclass(frozen=True)
class Breakage:
    """A script that fails on the stock target and passes on the stock baseline."""

    target: Target
    baseline: Target
    engine: Engine
    source: str
    outcome: Outcome
    """How it ended on the target."""
    tier: str
    """The lowest native engine on which it is known to fail."""
    is_unoptimized: bool
    """Whether all that is wrong is that the tier never comes into play."""

    @property
    def symptom(self) -> str:
        if self.outcome.ending is Ending.CRASH:
            return f"crashes ({signal.strsignal(-self.outcome.status)})"
        said = self.outcome.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return "hangs" if self.outcome.met_limit else said or f"exit status {self.outcome.status}"


class BrokenBuild(HarnessError):
    """Commands report it as an introduced finding. To any other caller it is an error."""

    def __init__(self, breakage: Breakage) -> None:
        engine, symptom = breakage.engine.name, breakage.symptom
        super().__init__(f"the engine {engine} works only on the baseline: {symptom}")
        self.breakage = breakage


def prove_against(target: Target, baseline: Target, wanted: Iterable[str] | None) -> Abilities:
    """Prove both builds. Raise `BrokenBuild` if a native engine works only on the baseline."""
    try:
        abilities = with_baseline(prove(target, wanted), baseline)
    except ProofFailed as failure:
        if engine := prove(baseline, NATIVE).engines.get(failure.engine):
            _raise_if_reproduced(target, baseline, engine)
        raise
    chosen = NATIVE if wanted is None else engines.canonical_names(wanted)
    for name in (WARM, JIT) if abilities.compares_builds else ():
        is_lost = name in abilities.missing and engines.of_baseline(name) in abilities.engines
        is_configured_out = name == JIT and baseline.has_jit_flag and not target.has_jit_flag
        if is_lost and name in chosen and not is_configured_out:
            engine = replace(abilities.engines[engines.of_baseline(name)], name=name, build=None)
            _raise_if_reproduced(target, baseline, engine)
            raise HarnessError(f"the proof of {name} fails on the target, but not every time")
    return abilities


def raise_if_broken(failure: CannotStart, baseline: Target) -> None:
    """Raise `BrokenBuild` if a CPython that cannot describe itself is at fault, and not its set-up.

    A library that is missing or misplaced ends it before any code runs, or in an ImportError.
    """
    version = processes.ask(failure.path, ["-VV"], baseline.environment()).stdout.decode().strip()
    if not version.startswith("Python "):
        return
    target = replace(
        baseline, path=failure.path, release=version.split()[1], banner=version, commit=None
    )
    target = replace(target, binaries=(failure.path,))
    outcome = run_stock(target, engines.warm(), _IMPORTS)
    is_set_up = _passes(run_stock(target, engines.warm(), "")) and not any(
        name in outcome.stderr for name in (b"ImportError", b"ModuleNotFoundError")
    )
    if is_set_up or outcome.ending is Ending.CRASH:
        _raise_if_reproduced(target, baseline, engines.warm())


def run_stock(build: Target, engine: Engine, source: str) -> Outcome:
    """Run a script with the engine's variables, and without the worker, which may not start."""
    arguments = [*build.flags, "-P", "-"]
    try:
        done = processes.ask(
            build.path, arguments, build.environment(), source.encode(), switches=engine.switches
        )
    except InputError:
        return Outcome(Ending.TIME)
    ending = Ending.CRASH if done.returncode < 0 else Ending.FINISHED
    return Outcome(ending, done.returncode, stderr=done.stderr)


def fails_only_on(target: Target, baseline: Target, engine: Engine, source: str) -> Outcome | None:
    """Return how the script fails on the target, if it passes on the baseline."""
    outcome = run_stock(target, engine, source)
    is_new = not _passes(outcome) and _passes(run_stock(baseline, engine, source))
    return outcome if is_new else None


def _raise_if_reproduced(target: Target, baseline: Target, engine: Engine) -> None:
    for source in _candidates(target, baseline, engine):
        if outcome := fails_only_on(target, baseline, engine, source):
            is_unoptimized = source in _OPTIMIZED.values()
            tier = engine.name if is_unoptimized else _lowest_tier(target, engine, source)
            found = Breakage(target, baseline, engine, source, outcome, tier, is_unoptimized)
            raise BrokenBuild(found)


def _candidates(target: Target, baseline: Target, engine: Engine) -> Iterator[str]:
    yield _LOOP
    yield _IMPORTS
    if engine.name in _OPTIMIZED:
        yield _OPTIMIZED[engine.name]
    if target.series == baseline.series:  # or else it may be the worker that lags behind CPython
        env = dict(target.env)
        yield _THROUGH_FUZZVM.format(python=sys.executable, engine=engine.name, env=env)


def _lowest_tier(target: Target, engine: Engine, source: str) -> str:
    run = partial(run_stock, target, engines.warm())
    if _passes(run(source)):
        return JIT
    if source in (_LOOP, _IMPORTS):
        return WARM if _passes(run(_UNSPECIALIZED + source)) else engines.COLD
    return engines.VARIANT_OF.get(engine.name, engine.name)


def _passes(outcome: Outcome) -> bool:
    return outcome.ending is Ending.FINISHED and not outcome.status
