"""Copies a source tree, plants every mutant in it, and builds it."""

import shutil
import subprocess
from pathlib import Path

from mutants import csource, guards, invalidations, regressions, rules
from mutants.catalogue import MANIFEST, RELEASE, TIER_2, Build, Mutant, MutantsError

_CONFIGURE = "./configure", "--enable-experimental-jit=interpreter", "OPT=-O1 -DNDEBUG"
_VERSION = "Include/patchlevel.h"
_EVALUATOR, _OPTIMIZER = "Python/ceval.c", "Python/optimizer_analysis.c"
_HOME_OF_SWITCH = "Python/pylifecycle.c"
_LOG = "build.log"


def build(source: Path, out: Path, jobs: int) -> Build:
    """If `out` holds an earlier build of this source, only what has changed is compiled."""
    _check(source, out)
    edited, mutants = _plant_all(source)
    if not (out / MANIFEST).exists():
        ignore = shutil.ignore_patterns(".git")
        shutil.copytree(source, out, symlinks=True, ignore=ignore, dirs_exist_ok=True)
    Build(out, ()).save()  # marks the folder as ours, and as unfinished
    for name, text in edited.items():
        if (out / name).read_text() != text:
            (out / name).write_text(text)
    if not (out / "Makefile").exists():
        _run(out, *_CONFIGURE)
    _run(out, "make", f"-j{jobs}")
    finished = Build(out.resolve(), tuple(mutants))
    finished.save()
    return finished


def _check(source: Path, out: Path) -> None:
    if not (source / _VERSION).is_file():
        raise MutantsError(f"{source} is not a CPython source tree")
    version = (source / _VERSION).read_text()
    if f'"{RELEASE}"' not in version:
        raise MutantsError(f"{source} is not CPython {RELEASE}, for which the mistakes are written")
    if (source / "Makefile").exists() or (source / MANIFEST).exists():
        raise MutantsError(f"{source} has been built in: give a clean tree")
    if out.resolve().is_relative_to(source.resolve()):
        raise MutantsError("--out must be outside the source tree")
    if (out / MANIFEST).exists():
        if (out / _VERSION).read_text() != version:
            raise MutantsError(f"{out} is a build of another release")
    elif out.exists() and any(out.iterdir()):
        raise MutantsError(f"{out} is neither empty nor an earlier build")


def _plant_all(source: Path) -> tuple[dict[str, str], list[Mutant]]:
    """The new text of each file that changes, and the mutants in the order of their numbers."""
    mistakes, patches = rules.load(), regressions.load()
    names = {_EVALUATOR, _OPTIMIZER, _HOME_OF_SWITCH, *guards.FILES.values()}
    names |= {mistake.file for mistake in mistakes} | {patch.file for patch in patches}
    pristine = {name: (source / name).read_text().split("\n") for name in names}
    files = {name: list(lines) for name, lines in pristine.items()}

    mutants: list[Mutant] = []
    for tier, name in guards.FILES.items():
        mutants += guards.drop_guards(files[name], tier, len(mutants))
    for mistake in mistakes:
        try:
            rules.plant(files[mistake.file], pristine[mistake.file], mistake, len(mutants))
        except MutantsError as error:
            raise MutantsError(f"{mistake.name}: {error}") from None
        mutants.append(mistake.mutant)
    mutants += guards.fail_guards(files, len(mutants))
    mutants += invalidations.plant(files[guards.FILES[TIER_2]], source, len(mutants))
    for patch in patches:
        regressions.plant(files[patch.file], pristine[patch.file], patch, len(mutants))
        mutants.append(patch.mutant)

    start = csource.body(pristine[_EVALUATOR], "PyEval_EvalCode")[0]
    csource.prefix(files[_EVALUATOR], start, "mutant_forget_reached();")
    table = ", ".join(f'"{mutant.name}"' for mutant in mutants)
    files[_HOME_OF_SWITCH] += [
        '#include "pycore_frame.h"',
        f"static const char *const mutant_names[] = {{{table}}};",
        Path(__file__).with_name("switch.c").read_text(),
    ]
    header = Path(__file__).with_name("switch.h").read_text() + "#line 1\n"
    edited = {
        name: (header if name.endswith(".c") else "") + "\n".join(lines)
        for name, lines in files.items()
    }
    return edited, mutants


def _run(folder: Path, *command: str) -> None:
    with (folder / _LOG).open("a") as log:
        if subprocess.run(command, cwd=folder, stdout=log, stderr=log).returncode:
            raise MutantsError(f"{command[0]} failed: see {folder / _LOG}")
