"""The dialect of the running interpreter."""

from functools import reduce

from ..proof import PROOF
from . import behaviour, py313, py314, py315, py316
from .dialect import Dialect
from .rules import Rules

CHANGES = [each for module in (py314, py315, py316) for each in module.CHANGES if each.is_present]

DIALECT = behaviour.with_orders_of_release(reduce(Dialect.changed_by, CHANGES, py313.DIALECT))
RULES = Rules(**PROOF.rules)
