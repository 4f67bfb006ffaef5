"""A cache for pure functions. Making one of `functools` calls builtins that programs replace."""

from collections.abc import Callable


class _Memo[K, V](dict[K, V]):
    __slots__ = ("capacity", "function")
    capacity: int
    function: Callable[[K], V]

    def __missing__(self, key: K) -> V:
        if len(self) >= self.capacity:
            self.clear()
        value = self[key] = self.function(key)
        return value


def memoized[K, V](function: Callable[[K], V], capacity: int = 1 << 14) -> Callable[[K], V]:
    memo: _Memo[K, V] = _Memo()
    memo.function, memo.capacity = function, capacity
    return memo.__getitem__
