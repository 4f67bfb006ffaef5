"""Recording attribute loads and stores.

The recorder only guards on the owner's class. `passes.promote` makes use of that.
"""

from ...interpreter.frame import NULL
from ...interpreter.instructions.attributes import DELETE_ATTR, STORE_ATTR
from ...quickening.families import load_attr
from ..pool import NOTHING
from .operations import MEGAMORPHIC, specialization_for, write_operation
from .recording import Recording, Translator, translates

TRANSLATORS: dict[str, Translator] = {}


@translates(TRANSLATORS, "LOAD_ATTR")
def _load_attr(trace: Recording) -> None:
    for_call = trace.step.oparg & 1
    name = trace.pool.literal(trace.frame.names[trace.step.oparg >> 1])
    member = specialization_for(trace)
    owner = trace.stack.pop()
    if member:
        trace.guard_type("trace.load_attr_owner", owner, type(trace.frame.stack[-1]))
    if member and member.action is load_attr.load_unbound_method:
        method = trace.value("method_of", owner, name)
        trace.guard("trace.method_found", "different", method, NOTHING)
        trace.stack.extend([method, owner])
    elif for_call and not member:
        trace.stack.extend(trace.apply("load_method", owner, name, results=2))
    else:
        trace.stack.extend([trace.value("load_attribute", owner, name), *[NOTHING] * for_call])
        if for_call:
            trace.handler = load_attr.load_slot.handler  # which splits no method


@translates(TRANSLATORS, "STORE_ATTR")
def _store_attr(trace: Recording) -> None:
    assert DELETE_ATTR.operation and STORE_ATTR.operation
    if trace.frame.stack[-2] is NULL:  # A `del` statement, so it is NULL every time.
        del trace.stack[-2]
        write_operation(trace, DELETE_ATTR.operation)
        return
    if trace.attempts < MEGAMORPHIC:
        trace.guard_type("trace.store_attr_owner", trace.stack[-1], type(trace.frame.stack[-1]))
    write_operation(trace, STORE_ATTR.operation)
