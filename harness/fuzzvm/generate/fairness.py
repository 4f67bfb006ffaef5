"""Rules out the combinations in which tiers may differ without any being wrong."""

from fuzzvm.generate.case import Case
from fuzzvm.generate.catalogue import changes, contexts


def is_fair(case: Case) -> bool:
    """Return False if the case would observe something that tiers may rightly differ in."""
    if not _can_deliver(case):
        return False
    # When a collection comes, and which frame hears a signal, are up to the tier.
    collects_often = case.layout.collects_often
    if collects_often and (case.seed.name or case.delivery == changes.BY_COLLECTOR):
        return False
    # So is which allocation fails, and a callback would make allocations of its own.
    has_callbacks = collects_often or bool(case.change and case.change.is_instrumenting)
    is_starved = any(each.operation.is_starved for each in case.steps)
    if has_callbacks and (is_starved or case.seed.is_delicate):
        return False
    if case.change is None:
        return True
    # So is whether a failed instruction lets go of its operands before the error is traced.
    if case.change.is_instrumenting and case.delivery == changes.BY_DYING_OPERAND:
        return False
    is_signal = case.change.template == changes.SIGNAL
    if (is_signal or case.change.is_instrumenting) and (case.layout.uses_threads or collects_often):
        return False
    return not (is_signal and case.layout == contexts.COUNTING_BLOCKS)


def _can_deliver(case: Case) -> bool:
    """A loop can itself make only a plain store, and by an attribute only one to a namespace."""
    if case.change is None or not case.delivery.targets:
        return True
    is_to_a_namespace = case.change.place.sort == changes.Sort.NAMESPACE
    return case.change.is_a_store and (is_to_a_namespace or case.delivery != changes.BY_ALIAS)
