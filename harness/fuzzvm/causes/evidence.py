"""What experiments on a reduced program have shown. An empty field was not, or cannot be, shown."""

from collections.abc import Mapping
from dataclasses import dataclass, field

TYPE_GUARD = "_GUARD_TYPE_VERSION"
PROMOTED = "promoted-global"
"""As a fault: the optimizer takes the value of a global for a constant."""


@dataclass(frozen=True)
class Site:
    """An instruction of the reduced program."""

    instruction: str
    """Its specialization, or its base name if it has none."""
    text: str
    """The source that it stands for."""


@dataclass(frozen=True)
class Traces:
    """The micro-ops of the failing trace, and of the nearest one that gives the right answer."""

    failing: tuple[str, ...]
    cured: tuple[str, ...]
    cure: str
    """What was done to get the second, in words."""
    failing_operands: tuple[str, ...] = ()
    """One for each micro-op, which may be empty. An earlier release has stored none."""
    cured_operands: tuple[str, ...] = ()


@dataclass(frozen=True)
class Crash:
    assertion: str | None = None
    """The failed C assertion or fatal error, as the target printed it."""
    frames: tuple[str, ...] = ()
    """The C functions on the stack, innermost first."""
    sanitizer_report: str | None = None
    configure: str | None = None
    """The arguments with which the build that crashed was configured."""
    commit: str | None = None


@dataclass(frozen=True)
class Evidence:
    sites: tuple[Site, ...] = ()
    """Each cures the program when it is kept generic."""
    needs_optimizer: bool | None = None
    """Whether `PYTHON_UOPS_OPTIMIZE=0` cures it."""
    starts_at_entry: bool | None = None
    """Whether it still fails when no loop is traced. None if that could not be tried."""
    lost_events: str | None = None
    """`stale-trace` if it is cured by dropping all executors as the program is instrumented, and
    `while-recording` if it is cured by tracing a few rounds sooner."""
    guard: str | None = None
    """The guard at which the VM leaves the fast path at the fault, while the target stays on it."""
    missed_everywhere: str | None = None
    """A change that the program makes, and that plain control programs miss on this build too."""
    missed_in_tier_one: tuple[str, ...] = ()
    """The hot sites whose guards fail when the JIT is off."""
    finalizes_in: tuple[str, ...] = ()
    """The instructions inside which a finalizer runs."""
    inspected_in: tuple[str, ...] = ()
    """The hot instructions inside which the program looks at their frame."""
    believed_at: str | None = None
    """Of the operations that the `hidden` values pass through, the first that is needed."""
    hidden: tuple[Site, ...] = ()
    """Each cures it when the optimizer is kept from knowing anything of its value."""
    micro_ops: tuple[str, ...] = ()
    """Those that every cured trace has and the failing one has lost."""
    traces: Traces | None = None
    fault: tuple[str, ...] = ()
    """What the other results point at: see `naming`."""
    suspects: tuple[str, ...] = ()
    """The hot instructions that not every loop has."""
    changes: tuple[str, ...] = ()
    """What the program alters once it is warm."""
    circumstances: tuple[str, ...] = ()
    """What else it was seen to do that few programs do, such as `tracing` or `finalizer`."""
    raises: tuple[str, ...] = ()
    """What the generic instruction raises at the fault."""
    raises_when_hot: bool = False
    """Whether any of the hot code raises."""
    raised_in: tuple[str, ...] = ()
    """The hot instructions that raise. The reduction has shown that the bug needs them to."""
    also_shown_by: tuple[str, ...] = ()
    """Other operations that show it, put in the place of one of the program's."""
    symptom: str | None = None
    """How the outcome is wrong, where that says more than any site."""
    program: str | None = None
    """A digest of the reduced program. None if an earlier release made the experiments, or none."""
    unproved: tuple[str, ...] = ()
    """Why experiments were left out: each failed its proof on this build."""
    library: tuple[str, ...] = ()
    """The modules of the standard library that cure it when they are not optimized."""
    crash: Crash | None = None
    releases: Mapping[str, bool] = field(default_factory=dict)
    """Whether each fetched release that could run the reproducer has the bug."""
