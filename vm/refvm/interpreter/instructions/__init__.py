"""The generic instructions, by topic. A dialect adds or replaces those that differ in it."""

from ..definitions import instructions_in
from . import (
    attributes,
    calls,
    containers,
    control,
    exceptions,
    generators,
    imports,
    intrinsics,
    matching,
    operators,
    stack,
    variables,
)

_TOPICS = (
    attributes,
    calls,
    containers,
    control,
    exceptions,
    generators,
    imports,
    intrinsics,
    matching,
    operators,
    stack,
    variables,
)
COMMON = instructions_in(*map(vars, _TOPICS))
