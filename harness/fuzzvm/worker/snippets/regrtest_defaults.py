"""Installs an import hook that sets CPython's `test.support` up as `python -m test` does.

Left alone, that module enables every resource, the network and huge files among them. Tests ask
for their resources while they are imported, so it cannot be set up afterwards.
"""

import sys
from importlib.machinery import PathFinder
from typing import Any


class RegrtestDefaults:
    def find_spec(self, name: str, path: Any = None, target: object = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == "test.support" else None
        if spec and spec.origin:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                if hasattr(module, "use_resources"):
                    module.use_resources, module.verbose = {}, 0
                    sys.meta_path[:] = [each for each in sys.meta_path if each is not self]

            spec.loader.exec_module = exec_module
        return spec


sys.meta_path.insert(0, RegrtestDefaults())
