"""Says how a CPython checkout is built, and provides the LLVM that its JIT may need."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fuzzvm.errors import InputError
from fuzzvm.targets import cache

_MACHINE_CODE = re.compile(r"--enable-experimental-jit(=yes(-off)?)?")
_OF_THE_MACHINE_CODE = re.compile(r"Python/jit\w*\.c|Tools/jit/.*(?<!\.md)|.*jit_stencils.*\.h")
_LLVM_VERSION = re.compile(r"^_LLVM_VERSION *= *\"?(\d+)", re.MULTILINE)
# The other arguments of `configure` name paths of the machine, or only make the build slower.
_BEHAVIOURAL = re.compile(
    r"--(enable-(experimental-jit|pystats|big-digits)|disable-gil|with(out)?-"
    r"(pydebug|assertions|trace-refs|tail-call-interp|computed-gotos|pymalloc|mimalloc|freelists"
    r"|[a-z-]+-sanitizer))(=[\w-]+)?"
)


@dataclass(frozen=True)
class Recipe:
    command: str
    """For `sh`. It leaves `./python` in a checkout."""
    needs_llvm: bool = False

    def environment(self, checkout: Path) -> dict[str, str]:
        """Return the variables to build with. This may fetch LLVM."""
        folders = [os.environ.get("PATH", os.defpath)]
        if self.needs_llvm:
            folders += map(str, _llvm_for(checkout))
        # `configure` takes the first name that it finds, which may be a version manager's stub.
        return {"PYTHON_FOR_REGEN": sys.executable, **os.environ, "PATH": os.pathsep.join(folders)}


def configured_with(flags: Iterable[str]) -> Recipe:
    """Return a recipe that is quick to compile, and has the line numbers for a crash's stack."""
    flags = [*flags]
    configure = shlex.join(["./configure", *flags, "OPT=-O1 -g1"])
    command = f'{{ test -f Makefile || {configure}; }} && make -j"$(getconf _NPROCESSORS_ONLN)"'
    return Recipe(command, any(map(_MACHINE_CODE.fullmatch, flags)))


DEFAULT = configured_with(["--enable-experimental-jit=interpreter", "--with-assertions"])
"""It has every engine, and needs no LLVM."""
MACHINE_CODE = configured_with(["--enable-experimental-jit", "--with-assertions"])


def for_patch(paths: Iterable[str]) -> Recipe:
    """Return the cheapest recipe that compiles all of these changed files."""
    return MACHINE_CODE if any(map(_OF_THE_MACHINE_CODE.fullmatch, paths)) else DEFAULT


def behavioural_flags(configure: str | None) -> tuple[str, ...]:
    """Return those of the arguments of `./configure` that change what the interpreter does."""
    return (*filter(_BEHAVIOURAL.fullmatch, (configure or "").split()),)


def _llvm_for(checkout: Path) -> list[Path]:
    """Return the folder of the release that the checkout asks for, unless the path has that."""
    settings = checkout / "Tools/jit/_llvm.py"
    found = settings.is_file() and _LLVM_VERSION.search(settings.read_text("utf-8", "replace"))
    if not found:
        raise InputError(f"{settings} does not say which LLVM the JIT needs")
    version = found[1]
    if shutil.which(f"clang-{version}") and shutil.which(f"llvm-readobj-{version}"):
        return []
    return [cache.programs(f"LLVM {version}", [f"clang-{version}", f"llvm-tools-{version}"])]
