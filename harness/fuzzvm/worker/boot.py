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

    from fuzzvm.worker import engines

    role, vm_folder, setup, *arguments = sys.argv[1:]
    if role == "describe-vm":
        engines.describe_vm(vm_folder)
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


if __name__ == "__main__":
    main()
