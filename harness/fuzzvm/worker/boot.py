"""The file that a target is started on: `python boot.py ROLE VM_FOLDER SETUP ...`.

It makes `fuzzvm.worker` importable by location, so that the folder which holds fuzzvm (often the
harness's site-packages) never gets on the target's path.
"""

import os
import sys


def main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    if not sys.flags.safe_path:
        del sys.path[0]
    package = sys.modules["fuzzvm"] = type(sys)("fuzzvm")
    package.__path__ = [os.path.dirname(here)]
    preloaded = frozenset(sys.modules)
    role, vm_folder, setup, *arguments = sys.argv[1:]
    if folder := os.environ.pop("FUZZVM_BYTECODE", ""):
        keep_bytecode_apart(folder, os.path.dirname(here), vm_folder)

    from fuzzvm.worker import engines

    if role == "prove-vm":
        engines.prove_vm(vm_folder)
    elif role == "call":
        from fuzzvm.worker import calls

        engines.create(setup, vm_folder)
        calls.serve()
    elif role == "serve":
        from fuzzvm.worker import server

        server.serve(engines.create(setup, vm_folder), preloaded)
    else:
        from fuzzvm.worker import script

        script.main(engines.create(setup, vm_folder), preloaded, role, arguments)


def keep_bytecode_apart(folder: str, *packages: str) -> None:
    """Read and write the .pyc files of these packages, and of a script's folder, under `folder`.

    A patch can change the bytecode before it changes the magic number, so two builds must not
    share them. `sys.pycache_prefix` would also have the standard library compiled again.
    """
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader
    get_data, set_data = loader.get_data, loader.set_data
    library = os.path.dirname(os.__file__) + os.sep

    def moved(path: object) -> object:
        if type(path) is not str or f"{os.sep}__pycache__{os.sep}" not in path:
            return path
        is_shared = path.startswith(tuple([f"{each}{os.sep}" for each in sys.path[:1]]))
        is_shared = is_shared and not path.startswith(library)
        return folder + path if is_shared or path.startswith(packages) else path

    loader.get_data = lambda self, path: get_data(self, moved(path))
    loader.set_data = lambda self, path, data, **mode: set_data(self, moved(path), data, **mode)


if __name__ == "__main__":
    main()
