"""Runs the modules of chosen packages in the VM as they are imported."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType

type StubFor = Callable[[CodeType], CodeType]


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, stub_for: StubFor) -> None:
        SourceFileLoader.__init__(self, name, path)
        self._stub_for = stub_for

    def get_code(self, fullname: str) -> CodeType | None:
        code = SourceFileLoader.get_code(self, fullname)
        return code and self._stub_for(code)


class IncludeFinder:
    """A meta path finder that finds what the others would, and swaps the loader."""

    def __init__(self, packages: Sequence[str], stub_for: StubFor) -> None:
        self._packages = packages
        self._stub_for = stub_for
        self._set_aside: dict[str, ModuleType] = {}

    def _includes(self, name: str) -> bool:
        return any([f"{name}.".startswith(f"{package}.") for package in self._packages])  # noqa: C419

    def install(self) -> None:
        # A module that is loaded already would otherwise run natively without a word.
        for name in [name for name in sys.modules if self._includes(name)]:
            self._set_aside[name] = sys.modules.pop(name)
        sys.meta_path.insert(0, self)

    def uninstall(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        sys.modules.update(self._set_aside)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self._includes(name):
            return None
        for finder in sys.meta_path:
            spec = None if finder is self else finder.find_spec(name, path, target)
            if spec is None:
                continue
            # A frozen module of the standard library has its source file too.
            source = getattr(spec.loader_state, "filename", None)
            if isinstance(spec.loader, SourceFileLoader):
                source = spec.origin
            if source:
                spec.loader = _Loader(name, source, self._stub_for)
                spec.origin, spec.has_location = source, True
            return spec
        return None
