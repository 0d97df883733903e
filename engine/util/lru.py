"""A thread-safe, size-bounded cache that evicts the least recently used entries."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any


class LruCache[Key: Hashable, Value]:
    """Entries whose sizes sum to at most `max_size`; the newest entry is retained regardless.

    `functools.lru_cache` bounds the entry count only, and is tied to a function, not an object.
    """

    def __init__(self, max_size: int, get_size: Callable[[Value], int] | None = None) -> None:
        """`get_size` gives a value's size in the unit of `max_size`; the default is 1 per entry."""
        self.max_size = max_size
        self.total_size = 0
        self._get_size = get_size
        self._entries: OrderedDict[Key, tuple[Value, int]] = OrderedDict()
        self._lock = Lock()

    def __len__(self) -> int:
        return len(self._entries)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is empty: the lock cannot be pickled, and the entries can be recomputed."""
        return type(self), (self.max_size, self._get_size)

    def get(self, key: Key) -> Value | None:
        entry = self._get_entry(key)
        return None if entry is None else entry[0]

    def get_or_compute(self, key: Key, compute: Callable[[], Value]) -> Value:
        """`compute` runs without the lock, so concurrent misses of one `key` each call it."""
        entry = self._get_entry(key)
        return self.put(key, compute()) if entry is None else entry[0]

    def put(self, key: Key, value: Value) -> Value:
        """Store `value` under `key` and return it."""
        size = self._get_size(value) if self._get_size else 1
        with self._lock:
            if replaced := self._entries.pop(key, None):
                self.total_size -= replaced[1]
            self._entries[key] = value, size
            self.total_size += size
            while self.total_size > self.max_size and len(self._entries) > 1:
                _, (_, evicted_size) = self._entries.popitem(last=False)
                self.total_size -= evicted_size
        return value

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.total_size = 0

    def _get_entry(self, key: Key) -> tuple[Value, int] | None:
        with self._lock:
            if (entry := self._entries.get(key)) is not None:
                self._entries.move_to_end(key)
            return entry
