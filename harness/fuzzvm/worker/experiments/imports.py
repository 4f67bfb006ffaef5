"""Notes the modules that the program loads from outside the standard library, and what runs there.

module  its name, its file, and the lines that ran, or None where that cannot be had cheaply
ran     the lines of the program's own that ran
file    a file that was opened, or loaded as an extension module
read    a file that the program or those modules opened themselves
"""

import os
import sys
from types import CodeType

from fuzzvm.worker.experiments import TOOL, ProgramRun, note

_LIBRARY = os.path.dirname(os.__file__) + os.sep


def start(run: ProgramRun, library: tuple[str, ...] = ()) -> None:
    """`library` names modules of the standard library that are to count as the program's too."""
    for name in library:  # so that their definitions are seen to run
        sys.modules.pop(name, None)
    before, lines = {*sys.modules}, dict[str, set[int]]()
    monitoring = vars(sys).get("monitoring")

    def ran(code: CodeType, line: int) -> object:
        lines.setdefault(code.co_filename, set()).add(line)
        return monitoring and monitoring.DISABLE

    def audit(event: str, arguments: tuple[object, ...]) -> None:
        if event in ("open", "import") and type(path := arguments[event == "import"]) is str:
            note("file", path)
            opener = sys._getframe(1).f_code.co_filename
            if event == "open" and (opener == run.code.co_filename or _is_foreign(opener)):
                note("read", os.path.abspath(path))

    def finish() -> None:
        if monitoring:
            note("ran", sorted(lines.get(run.code.co_filename, ())))
        for name, module in [*sys.modules.items()]:
            path = vars(module).get("__file__") if type(module) is type(sys) else None
            if name not in before and type(path) is str and (name in library or _is_foreign(path)):
                ran = lines.get(path) or lines.get(f"<frozen {name}>", set())
                note("module", name, path, sorted(ran) if monitoring else None)

    if monitoring:
        monitoring.use_tool_id(TOOL, "fuzzvm")
        monitoring.register_callback(TOOL, monitoring.events.LINE, ran)
        monitoring.set_events(TOOL, monitoring.events.LINE)
    sys.addaudithook(audit)
    run.afterwards.append(finish)


def _is_foreign(path: str) -> bool:
    top = os.path.relpath(path, _LIBRARY).partition(os.sep)[0].removesuffix(".py")
    is_standard = path.startswith(_LIBRARY) and top in sys.stdlib_module_names
    return path.endswith(".py") and not is_standard and f"{os.sep}fuzzvm{os.sep}worker" not in path
