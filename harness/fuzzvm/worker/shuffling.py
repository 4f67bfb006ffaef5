"""Shuffles what tiers may differ in, and so what no correct program depends on.

Two runs on one engine share their heap layout, stack depth and collector timing, while two engines
do not. A program that prints a set of objects would look deterministic and divergent. Under
different heap seeds it disagrees with itself instead.
"""

import gc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_SIZES = (*range(2, 480, 16), *range(900, 2000, 100))  # small objects, then classes
_ballast: list[object] = []


def run_shuffled(heap_seed: int, action: "Callable[[], None]") -> None:
    """Call `action` just after a collection, with everything shuffled unless `heap_seed` is 0."""
    gc.collect()
    if heap_seed:
        _shuffle_heap(heap_seed)
        _ballast[:0] = [
            [] for _ in range(heap_seed * 37 % 300)
        ]  # brings the next collection forward
    _descend(extra_frames(heap_seed), action)


def extra_frames(heap_seed: int) -> int:
    return heap_seed % 4


def _descend(frames: int, action: "Callable[[], None]") -> None:
    if frames:
        _descend(frames - 1, action)
    else:
        action()


def _shuffle_heap(state: int) -> None:
    """Leave holes of every size, which the allocator will fill in a random order."""
    blocks = [bytes(size) for size in _SIZES for _ in range(48)]
    blocks += [object() for _ in range(48)]  # type: ignore[misc]
    for _ in range(len(blocks) // 2):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        del blocks[(state >> 33) % len(blocks)]
    _ballast[:] = blocks
