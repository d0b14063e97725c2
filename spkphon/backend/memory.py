"""Results that are dear to work out, kept in this process for whoever needs them next."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Protocol, cast


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


_OVERHEAD = 2048  # bytes of Python's own objects, for each value


class Memory:
    """Holds at most `limit` bytes, and forgets first what was used longest ago."""

    def __init__(self, limit: int) -> None:
        self._room, self._values, self._lock = limit, OrderedDict[Hashable, Any](), threading.Lock()

    def __call__[Value: Sized](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """The key must stand for all that the value depends on."""
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return cast(Value, self._values[key])
        value = compute()
        with self._lock:
            if self._values.setdefault(key, value) is value:
                self._room -= value.nbytes + _OVERHEAD
            while self._room < 0:
                self._room += self._values.popitem(last=False)[1].nbytes + _OVERHEAD
        return value
