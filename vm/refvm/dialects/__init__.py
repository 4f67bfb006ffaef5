"""All that differs between versions of CPython: one module a version, named `py3NN`.

Each module defines `DIALECT` as its predecessor's, with changes.
"""

import os

from ..errors import UnsupportedError


def known_versions() -> list[tuple[int, int]]:
    names = os.listdir(os.path.dirname(__file__))
    return sorted((3, int(name[3:-3])) for name in names if name.startswith("py3"))


def module_name(version: tuple[int, int]) -> str:
    """The module that holds the dialect of `version`."""
    known = known_versions()
    if version not in known:
        listed = ", ".join(f"{major}.{minor}" for major, minor in known)
        raise UnsupportedError(
            f"the VM has no dialect for {version[0]}.{version[1]}, only {listed}"
        )
    return f"{__name__}.py{version[0]}{version[1]}"
