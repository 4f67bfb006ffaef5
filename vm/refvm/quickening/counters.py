"""The 16-bit counter that follows each adaptive instruction.

Its value falls by one each time the generic instruction runs, after a miss too. At zero the site
tries to specialize. Success sets the cooldown; failure waits longer each time.
"""

from ..dialects.current import RULES

# Where a site's counter and cache are in the instruction array, counted from its opcode.
COUNTER, CACHE = 2, 3

STEP = 1 << RULES.backoff_bits
WARMUP = STEP | 1
COOLDOWN_VALUE = 52
COOLDOWN = COOLDOWN_VALUE * STEP


def backed_off(counter: int) -> int:
    values = RULES.backoff_values
    backoff = counter % STEP
    return values[min(backoff, len(values) - 1)] * STEP | min(backoff + 1, RULES.highest_backoff)
