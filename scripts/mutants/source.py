"""Fetches the CPython source that the mutants are written for, through the machine's apt."""

import hashlib
import re
import subprocess
import tempfile
from pathlib import Path

from mutants.catalogue import RELEASE, MutantsError

_PACKAGE = f"python3.13={RELEASE}-1"
_SHA256 = "1e66a7945a48390ee4c2a4268a0e4185884059a13c4aab6d148aa208deea4a76"
_ADVICE = f"pass a clean tree of CPython {RELEASE} with --source"


def provide(folder: Path) -> Path:
    """Return the source tree in `folder`, which is fetched from Debian's sid the first time."""
    tree = folder / f"Python-{RELEASE}"
    if not tree.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as name:
            scratch = Path(name).resolve()
            _run(scratch, "tar", "xf", str(_download(scratch)))
            (scratch / tree.name).rename(tree)
    return tree


def _download(scratch: Path) -> Path:
    """Give apt its own lists and cache, so that the machine's are left alone."""
    mirror = re.search(r"'(\S+/debian)/dists/", _run(scratch, "apt-get", "update", "--print-uris"))
    if not mirror:
        raise MutantsError(f"apt is not set up with a Debian mirror: {_ADVICE}")
    # An older Debian lacks sid's keys, so the archive is checked against its known hash instead.
    (scratch / "sid.list").write_text(f"deb-src [trusted=yes] {mirror[1]} sid main\n")
    (scratch / "lists/partial").mkdir(parents=True)
    (scratch / "cache").mkdir()
    apt = [
        "apt-get",
        f"-oDir::Etc::sourcelist={scratch / 'sid.list'}",
        "-oDir::Etc::sourceparts=/dev/null",
        f"-oDir::State::lists={scratch / 'lists'}",
        f"-oDir::Cache={scratch / 'cache'}",
    ]
    _run(scratch, *apt, "update")
    _run(scratch, *apt, "source", "--download-only", _PACKAGE)
    [archive] = scratch.glob("*.orig.tar.xz")
    if hashlib.sha256(archive.read_bytes()).hexdigest() != _SHA256:
        raise MutantsError(f"{archive.name} is not the archive that was expected: {_ADVICE}")
    return archive


def _run(folder: Path, *command: str) -> str:
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    except FileNotFoundError:
        raise MutantsError(f"fetching the source takes {command[0]}: {_ADVICE}") from None
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise MutantsError(f"cannot fetch the source ({cause}): {_ADVICE}")
    return done.stdout
