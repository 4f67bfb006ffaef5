"""Every opcode that this version's compiler can emit has a handler, and the cases execute it."""

import opcode

from support import cases, needs_hiding, transcript

import refvm

# The interpreter writes these into code by itself, or keeps them for its own frames.
NEVER_COMPILED = {
    "CACHE",
    "ENTER_EXECUTOR",
    "EXIT_INIT_CHECK",
    "INTERPRETER_EXIT",
    "RESERVED",
    "TRACE_RECORD",
}
# Numbers from 256 up are the compiler's pseudo-instructions, which never reach a code object.
COMPILED = {
    name: number
    for name, number in opcode.opmap.items()
    if number < 256 and name not in NEVER_COMPILED and not name.startswith("INSTRUMENTED_")
}


def test_each_has_a_handler():
    assert COMPILED.keys() - refvm.Machine.dialect.instructions.keys() == set()


@needs_hiding
def test_the_cases_execute_each():
    waiting = dict(COMPILED)

    def record_first_use(table, name):
        handler = table[waiting[name]]

        def once(*arguments):
            table[waiting.pop(name)] = handler
            return handler(*arguments)

        table[waiting[name]] = once

    for case in cases():
        with refvm.Machine() as machine:
            for name in waiting:
                record_first_use(machine.table, name)
            transcript(case.snippet, machine.execute)
    assert waiting == {}
