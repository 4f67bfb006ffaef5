"""Notes the modules that the program loads from outside the standard library, and what runs there.

module  its name and its file
ran     a file of those or the program's own, and lines that ran there; never before 3.12
file    a file that was opened, or loaded as an extension module
read    a file that the program or those modules opened themselves
"""

import os
import sys
from collections.abc import Iterator
from types import CodeType

from fuzzvm.worker.experiments import TOOL, ProgramRun, note

_LIBRARY = os.path.dirname(os.__file__) + os.sep


def start(run: ProgramRun, library: tuple[str, ...] = (), at_once: bool = False) -> None:
    """`library` names modules of the standard library that are to count as the program's too.

    `at_once` is for a program that crashes. It takes a note for each line.
    """
    for name in library:  # so that their definitions are seen to run
        sys.modules.pop(name, None)
    before, lines = {*sys.modules}, dict[str, set[int]]()
    monitoring, own = vars(sys).get("monitoring"), run.code.co_filename

    def modules() -> Iterator[tuple[str, str]]:
        for name, module in [*sys.modules.items()]:
            path = vars(module).get("__file__") if type(module) is type(sys) else None
            if name not in before and type(path) is str and (name in library or _is_foreign(path)):
                yield name, path

    def ran(code: CodeType, line: int) -> object:
        lines.setdefault(code.co_filename, set()).add(line)
        if at_once and (code.co_filename == own or _is_foreign(code.co_filename)):
            note("ran", code.co_filename, [line])
        return monitoring and monitoring.DISABLE

    def audit(event: str, arguments: tuple[object, ...]) -> None:
        if event in ("open", "import") and type(path := arguments[event == "import"]) is str:
            note("file", path)
            opener = sys._getframe(1).f_code.co_filename
            if event == "open" and (opener == own or _is_foreign(opener)):
                note("read", os.path.abspath(path))
        elif event == "exec" and at_once:
            for name, path in modules():
                before.add(name)
                note("module", name, path)

    def finish() -> None:
        for name, path in modules():
            note("module", name, path)
            lines.setdefault(path, lines.get(f"<frozen {name}>", set()))
        for path in (own, *dict(modules()).values()) if monitoring else ():
            note("ran", path, sorted(lines.get(path, ())))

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
