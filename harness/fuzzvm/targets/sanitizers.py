"""The options under which a sanitizer's report is a crash, and nothing else about it shows."""

import re
from collections.abc import Mapping, Sequence

_VARIABLES = {
    "address": "ASAN_OPTIONS",
    "leak": "LSAN_OPTIONS",
    "memory": "MSAN_OPTIONS",
    "thread": "TSAN_OPTIONS",
    "undefined": "UBSAN_OPTIONS",
}
_NEEDED = (
    "halt_on_error=1",  # some would go on after a report
    "abort_on_error=1",  # an exit status would pass for the program's own
    "detect_leaks=0",  # it needs ptrace, which confinement refuses, and CPython leaks at exit
    "allocator_may_return_null=1",  # a huge allocation is a MemoryError, as on any build
)
_KEEP_CORE_LIMIT = "disable_coredump=0"  # or it sets a limit of 0, which a piped dump ignores


def for_running(*envs: Mapping[str, str]) -> dict[str, str]:
    """For every sanitizer, since an extension module can bring one into any build."""
    return {name: _added(envs, name, *_NEEDED, _KEEP_CORE_LIMIT) for name in _VARIABLES.values()}


def for_reproducers(build_flags: str, env: Mapping[str, str]) -> dict[str, str]:
    """What a user must set to see the same on a build with these compiler flags."""
    used = ",".join(re.findall(r"-fsanitize=([\w,-]+)", build_flags))
    return {
        name: _added([env], name, *_NEEDED) for kind, name in _VARIABLES.items() if kind in used
    }


def _added(envs: Sequence[Mapping[str, str]], name: str, *options: str) -> str:
    """The user's options stay. Ours come after them, and the last setting of an option wins."""
    theirs = (option for env in envs for option in env.get(name, "").split(":"))
    return ":".join([*(each for each in theirs if each and each not in options), *options])
