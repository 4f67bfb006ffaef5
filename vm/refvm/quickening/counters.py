"""The 16-bit counter that follows each adaptive instruction.

Its value falls by one each time the generic instruction runs, after a miss too. At zero the site
tries to specialize. Success sets the cooldown; failure waits longer each time.
"""

from ..dialects.current import RULES

# Where a site's counter and cache are in the instruction array, counted from its opcode.
COUNTER, CACHE = 2, 3

STEP, WARMUP, COOLDOWN = RULES.counter_step, RULES.warmup, RULES.cooldown
_RESTARTS = dict(RULES.restarts)


def backed_off(counter: int) -> int:
    """The counter of a site that has failed to specialize."""
    return _RESTARTS.get(counter % STEP, WARMUP)
