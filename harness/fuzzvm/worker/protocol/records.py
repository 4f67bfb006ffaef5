"""What the harness asks of a worker, and what it gets back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from fuzzvm.worker.protocol.profiles import Sampling

Experiment = tuple[Any, ...]
"""The name of a module of `worker.experiments`, then the arguments for its `start`."""
NOTE = b"\0note "
"""Starts a line of stderr that is an experiment's, and not the program's."""
MARKS_ADDRESS = 1 << 20
"""Where a marked build has its marks: see `patch.marking`. No executable is loaded so low."""
Request = dict[str, Any]
"""The keywords of `worker.script.run`. Plain data, as a script's process has no dataclasses."""


@dataclass(frozen=True)
class Limits:
    """What one program may use on one engine."""

    seconds: float = 10.0
    """CPU time, so that a busy machine does not make a program look hung."""
    memory: int = 2 << 30
    output: int = 4 << 20
    instructions: int | None = None
    """The most instructions that a VM engine runs before it abstains."""
    confined: bool = False
    """Keep a `Script` or `Launch` to its scratch folder. A `Program` is always confined."""
    patience: float | None = None
    """For a script that renews its own CPU time: how long it may go without any output."""

    @property
    def wall_seconds(self) -> float:
        """The limit for a program that sleeps or blocks."""
        return self.patience or 2 * self.seconds + 1


class Inquiry(StrEnum):
    """What to find out about a program, besides what it does."""

    NONE = ""
    REACH = "reach"
    INSTRUCTIONS = "instructions"
    """What it has reached, and every instruction of its functions."""
    CATALOGUE = "catalogue"
    """All that the engine could report as reached."""
    DEFINITIONS = "definitions"
    """`NAME=FEATURE` for each feature that shows an instruction or a micro-op to be reached."""


@dataclass(frozen=True)
class Program:
    """A generated module, run with `observe` and `WARMUP` among its globals."""

    source: str
    warmup: int
    code: bytes | None = None
    """`source` as this target compiled it for another engine, marshalled."""
    inquiry: Inquiry = Inquiry.NONE
    seconds: float | None = None
    """A time limit of its own, if that is below the job's."""
    shares_traces: bool = False
    """Whether `vm-jit` stores its executors, and may load those of earlier programs."""

    path = "<program>"
    """The file name of its code."""


@dataclass(frozen=True)
class Plays:
    """Cases for `worker.driver`, each as fragments of source that run in one namespace."""

    cases: tuple[tuple[str, ...], ...]
    warmup: int = 0
    seconds: tuple[float, ...] = ()
    """A time limit for each, in the place of the job's."""
    reach_interval: int = 0
    """What a case has reached is reported for one case in this many, or for none if 0."""
    inquiry: Inquiry = Inquiry.REACH
    compiled: Mapping[str, bytes] = field(default_factory=dict)
    """Fragments as this build has compiled them for another engine, marshalled."""
    modules: tuple[str, ...] = ()
    """Those that are imported first, since that may take longer than a case has."""
    marks: int = 0
    """How many marks to read after each case, if this is a marked build."""


class Played(NamedTuple):
    """What became of one case on one engine."""

    digests: tuple[int, ...] = ()
    """One for each call of `observe`."""
    lines: int = 0
    """A digest of the lines in the tracebacks of all the errors that were observed."""
    has_raised: bool = False
    """Whether an error ended it outside its hot loop, so that it tried less than it should."""
    abstains: bool = False
    reached: str = ""
    compiled: tuple[tuple[str, bytes], ...] = ()
    """The fragments that were compiled for it, for `Plays.compiled`."""
    marks: tuple[int, ...] = ()
    """The numbers of those that it has set."""
    cpu_seconds: float = 0.0
    stderr: bytes = b""
    """It is not compared, since a finalizer's errors go there whenever it runs."""
    ending: "Ending | None" = None
    """None if the case came to its end."""


@dataclass(frozen=True)
class Script:
    """A file, run as `python FILE ARG...` or `python -m MODULE ARG...` would run it."""

    path: str
    source: bytes | None = None
    """Runs in place of the file's content. The file need not exist then."""
    fresh: bool = True
    """Use a new interpreter. A fork is ten times cheaper, but inherits the server's modules and
    version counters, and does not tear modules down at exit."""
    args: tuple[str, ...] = ()
    module: str | None = None
    """The name under which `path` is run with `-m`."""
    cwd: str | None = None
    """None for that of the harness."""
    include: tuple[str, ...] = ()
    """Packages that the VM runs too, and whose sites are sampled."""
    env: tuple[tuple[str, str], ...] = ()
    """Variables that this script gets on every engine, such as a hash seed."""
    prelude: str = ""
    """Code that the worker runs first, in a namespace of its own, as to seed `random`."""


@dataclass(frozen=True)
class Launch:
    """A new process: the target's executable with these arguments and this whole environment."""

    arguments: tuple[str, ...]
    environment: dict[str, str]
    cwd: str | None = None
    request: Request | None = None

    REPORT = "{report}"
    """As an argument, stands for the descriptor to which the outcome's fields are written."""
    REQUEST = "{request}"
    """As an argument, stands for a descriptor that holds `request`, marshalled."""


@dataclass(frozen=True)
class Job:
    """One request to a server. Its programs or cases share a fork; other work gets a process."""

    work: tuple[Program, ...] | Plays | Script | Launch
    limits: Limits
    heap_seed: int = 0
    """If not 0, seeds a shuffle of what no correct program depends on: see `worker.shuffling`."""
    sampling: Sampling = Sampling.OFF
    environment: tuple[tuple[str, str], ...] = ()
    """Added to `os.environ` in the forks that run programs."""
    reuse: bool = False
    """Programs may run in the fork of an earlier job: see `worker.resident`."""
    experiments: tuple[Experiment, ...] = ()
    """For a script, or for a program that is alone in its job."""

    def request(self) -> Request:
        script = self.work
        assert isinstance(script, Script)
        return {
            "argv": [script.path, *script.args],
            "module": script.module,
            "include": script.include,
            "source": script.source,
            "prelude": script.prelude,
            "heap_seed": self.heap_seed,
            "budget": self.limits.instructions,
            "sampling": self.sampling.value,
            "experiments": self.experiments,
        }


@dataclass(frozen=True)
class Calls:
    """Calls of one function, which the target imports from the harness: see `worker.calls`."""

    work: tuple[tuple[Any, ...], ...]
    """The arguments of each call."""
    limits: Limits
    module: str = ""
    function: str = ""


class Ending(StrEnum):
    FINISHED = "finished"
    CRASH = "crash"
    TIME = "time limit"
    MEMORY = "memory limit"
    OUTPUT = "output limit"


@dataclass(frozen=True)
class Outcome:
    """All that was seen of one program on one engine."""

    ending: Ending = Ending.FINISHED
    status: int = 0
    """The exit status, or minus the number of the fatal signal."""
    observations: tuple[str, ...] = ()
    exception: str | None = None
    """A snapshot of the exception that ended the program."""
    stdout: bytes = b""
    stderr: bytes = b""
    abstention: str | None = None
    """Why this outcome must not be compared."""
    instructions: int | None = None
    compiled_instructions: int = 0
    """How many of those ran in the traces of `vm-jit`, for a program of a batch."""
    cpu_seconds: float = 0.0
    peak_memory: int = 0
    code: bytes | None = None
    """The compiled program, for `Program.code` on the next engine, if it came as source."""
    profile: tuple[Any, ...] | None = field(default=None, repr=False)
    """For `Profile.read`, if the job asked for sampling."""
    reached: str = field(default="", repr=False)
    """Features, separated by spaces: see `campaign.coverage`."""
    notes: tuple[tuple[Any, ...], ...] = ()
    """What the job's experiments have seen."""

    @property
    def met_limit(self) -> bool:
        return self.ending not in (Ending.FINISHED, Ending.CRASH)


@dataclass(frozen=True)
class Reply:
    outcomes: tuple[Outcome, ...]
    cpu_seconds: float
    """The CPU time that the server and all its children have used so far."""
    refused: bool = False
    """The job had to be confined and could not be, so nothing was run."""
    results: tuple[Any, ...] = ()
    """The results of `Calls`, or the fields of a `Played` for each case of `Plays`."""
