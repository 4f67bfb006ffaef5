"""Rules out the combinations in which tiers may differ without any being wrong."""

from fuzzvm.generate.case import Case
from fuzzvm.generate.catalogue import changes, contexts


def is_fair(case: Case) -> bool:
    """Return False if the case would observe something that tiers may rightly differ in.

    So it is if its delivery cannot make its change.
    """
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
    if case.delivery.targets and not case.change.is_a_store:
        return False
    if case.delivery == changes.BY_ALIAS and case.change.place.sort != changes.Sort.NAMESPACE:
        return False
    is_signal = case.change.template == changes.SIGNAL
    if (is_signal or case.change.is_instrumenting) and (case.layout.uses_threads or collects_often):
        return False
    return not (is_signal and case.layout == contexts.COUNTING_BLOCKS)
