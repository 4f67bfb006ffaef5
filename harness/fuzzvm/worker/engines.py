"""The ways to execute a code object inside the target.

The harness names one by a *setup*: `vm-TIER PROOF`, or a comma-separated list of the steps in
`_STEPS`. Whatever an environment variable can switch, the harness has switched already.
"""

import os
import sys
from operator import call

from fuzzvm.worker import adaptive, instrument

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, ModuleType
    from typing import Any, TextIO

    from fuzzvm.worker.experiments import ProgramRun
    from fuzzvm.worker.reach import Reach
    from fuzzvm.worker.sampling import Sampler

    Executor = Callable[[CodeType, dict[str, Any]], None]

_STEPS: "dict[str, Callable[[], None]]" = {
    "freeze-counters": adaptive.freeze_counters,
    "freeze-warmup": adaptive.freeze_warmup,
    "hasten-loops-3": lambda: adaptive.hasten_loops(backoff_bits=3),
    "hasten-loops-4": lambda: adaptive.hasten_loops(backoff_bits=4),
    "monitor": instrument.monitor_instructions,
}

_REHEARSAL = """
class Box:
    def __init__(self, item):
        self.item = item
    def items(self):
        yield self.item

def loop(rounds):
    seen = []
    for step in range(rounds):
        try:
            for item in Box(step).items():
                seen.append((len(seen), item + 1) if item < 30 else seen[0].missing)
        except AttributeError as error:
            seen.append(error)

loop(40)
"""


class Engine:
    """Runs programs on CPython itself. The attributes describe the latest program."""

    abstention: str | None = None
    instructions: int | None = None
    compiled_instructions = 0
    profile: "tuple[Any, ...] | None" = None

    sampling = ""
    """A `protocol.Sampling`. `warm` and `vm-quick` sample sites, and `jit` loops."""
    sampler: "Sampler | None" = None
    program_run: "ProgramRun | None" = None
    """The experiments to make on the next program."""

    include: tuple[str, ...] = ()
    start_on_stack: "Callable[[Executor, CodeType, dict[str, Any]], None]" = call
    """A script gets a stack of its own: see `worker.stack`."""

    # Only VM engines heed these.
    budget: int | None = None
    trace: "TextIO | None" = None
    shares_traces = False

    def __init__(self, *, jit: bool = False) -> None:
        self._jit = jit

    def reach(self) -> "Reach":
        from fuzzvm.worker.reach import MicroOps, Specializations

        return MicroOps() if self._jit else Specializations()

    def rehearse(self) -> None:
        """Do the set-up once in the fork server, so that each fork need not repeat it."""

    def has_strayed(self, code: "CodeType") -> bool:
        """Return whether this code has run in another way than the engine's name says."""
        return False

    def execute(self, code: "CodeType", namespace: "dict[str, Any]") -> None:
        if self.program_run:
            code = self.program_run.start(code)
        # Every engine calls from this one line, so a program that prints its stack sees no change.
        run = self._start()
        self.sampler = self._sample(code) if self.sampling else None
        if self.sampler and self.include:
            self.sampler.follow_imports(self.include)
        try:
            self.start_on_stack(run, code, namespace)
        finally:
            self.profile = self.sampler.finish() if self.sampler else None
            self.sampler = None
            self._finish(code, namespace)
            if self.program_run:
                self.program_run.finish()

    def _start(self) -> "Executor":
        return exec

    def _sample(self, code: "CodeType") -> "Sampler":
        from fuzzvm.worker.sampling import NativeSampler

        return NativeSampler(code, self.sampling == "dense", loops=self._jit)

    def _finish(self, code: "CodeType", namespace: "dict[str, Any]") -> None:
        pass


class Cold(Engine):
    """Runs programs unspecialized, and abstains if anything got specialized after all."""

    def __init__(self) -> None:
        self._specialized = adaptive.specialized_opcodes()

    def reach(self) -> "Reach":
        from fuzzvm.worker.reach import Reach

        return Reach()

    def has_strayed(self, code: "CodeType") -> bool:
        return adaptive.uses_any(code, self._specialized)

    def _finish(self, code: "CodeType", namespace: "dict[str, Any]") -> None:
        leaked = self.has_strayed(code)
        self.abstention = "an instruction was specialized all the same" if leaked else None


class Interrupted(Cold):
    """Calls `action` before every instruction that may look something up on a type."""

    def __init__(self, action: "Callable[[], object]") -> None:
        self._action = action

    def _start(self) -> "Executor":
        self._stop = instrument.before_lookups(self._action)
        return exec

    def _finish(self, code: "CodeType", namespace: "dict[str, Any]") -> None:
        self._stop()


class Virtual(Engine):
    """Runs programs on one tier of the reference VM."""

    def __init__(self, tier: str, vm_folder: str, proof: str) -> None:
        from ast import literal_eval

        self._tier = tier
        self._refvm = _load_vm(vm_folder)
        self._refvm.prepare(literal_eval(proof))
        # Load the tier now: once for all forks, and before a script's folder can shadow a module.
        if refusal := self._refvm.refusal(tier):
            raise RuntimeError(refusal)
        self._tripped: set[str] = set()
        self._cache = self._refvm.memory_cache() if tier == "jit" else None
        self._has_loaded = False

    def reach(self) -> "Reach":
        from fuzzvm.worker.reach import Guards

        return Guards(
            lambda: self._refvm.checks(self._tier), lambda: self._tripped, lambda: self._has_loaded
        )

    def rehearse(self) -> None:
        """Have the VM build its tables, and the host specialize the VM."""
        for cache in (None, self._cache, self._cache) if self._cache else (None, None):
            with self._refvm.Machine(self._tier, fault="", cache=cache) as machine:
                try:  # noqa: SIM105
                    machine.execute(compile(_REHEARSAL, "<rehearsal>", "exec"), {"__name__": "_"})
                except self._refvm.UnsupportedError:
                    pass  # Programs that do without that opcode can still run.

    def _start(self) -> "Executor":
        self._machine = self._refvm.Machine(
            tier=self._tier,
            budget=self.budget,
            include=self.include,
            trace=self.trace,
            cache=self._cache if self.shares_traces else None,
        ).__enter__()
        run: Executor = self._machine.execute
        return run

    def _sample(self, code: "CodeType") -> "Sampler":
        from fuzzvm.worker.sampling import VirtualSampler

        return VirtualSampler(code, self.sampling == "dense", self._machine.tier)

    def _finish(self, code: "CodeType", namespace: "dict[str, Any]") -> None:
        machine, self._machine = self._machine, None
        for look in self.program_run.on_machine if self.program_run else ():
            look(machine)
        machine.__exit__()
        # No builtin is used here, since the program may have replaced it.
        self._tripped = machine.tripped
        self._has_loaded = machine.cache is not None and machine.tier.statistics.cache_hits > 0
        self.abstention = machine.abstention
        self.instructions = machine.instructions
        self.compiled_instructions = machine.tier.compiled_instructions


def create(setup: str, vm_folder: str) -> Engine:
    """Put this process into the state that `setup` names, for good."""
    jit = os.environ.get("PYTHON_JIT") == "1"
    _forget_switches()
    if setup.startswith("vm-"):
        tier, _, proof = setup.removeprefix("vm-").partition(" ")
        return Virtual(tier, vm_folder, proof)
    steps = setup.split(",")
    for step in steps:
        if step in _STEPS:
            _STEPS[step]()
    if "clear-type-cache" in steps:
        return Interrupted(instrument.type_cache_clearer(control="control" in steps))
    if "modify-types" in steps:
        return Interrupted(instrument.type_modifier(control="control" in steps))
    return Cold() if "verify-cold" in steps else Engine(jit=jit)


def prove_vm(vm_folder: str) -> None:
    """Print what the VM can do on this build, as one line of JSON for `targets.vm`."""
    import json

    _forget_switches()
    refvm = _load_vm(vm_folder)
    try:
        report = refvm.prove()
    except refvm.UnsupportedError as error:
        report = {"tiers": dict.fromkeys(refvm.TIERS, str(error))}
    print(json.dumps(report))


def _forget_switches() -> None:
    """Show every engine's program the same environment. CPython has read these by now."""
    for name in os.environ.pop("FUZZVM_SWITCHES", "").split():
        value = os.environ.pop(name)
        if name == "PYTHON_UOPS_OPTIMIZE":  # which it reads again for each trace, up to 3.14
            os.putenv(name, value)


def _load_vm(folder: str) -> "ModuleType":
    from importlib.util import module_from_spec, spec_from_file_location

    spec = spec_from_file_location("refvm", os.path.join(folder, "__init__.py"))
    assert spec is not None and spec.loader is not None
    module = sys.modules["refvm"] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
