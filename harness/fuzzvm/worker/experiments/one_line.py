"""Says that every instruction is on the first line of its function. The bytecode stays as it is."""

from types import CodeType

from fuzzvm.worker.experiments import ProgramRun

# An entry of a location table: one code unit, with no columns, on the same line as the last.
_SAME_LINE = bytes([0x80 | 13 << 3, 0])


def start(run: ProgramRun) -> None:
    run.code = _on_one_line(run.code)


def _on_one_line(code: CodeType) -> CodeType:
    constants = (_on_one_line(each) if type(each) is CodeType else each for each in code.co_consts)
    return code.replace(co_consts=(*constants,), co_linetable=_SAME_LINE * (len(code.co_code) // 2))
