"""Synchronous change notification."""

from collections.abc import Callable


class Signal[*Arguments]:
    """Calls its subscribers in the order of subscription, on the emitting thread."""

    def __init__(self) -> None:
        self._subscribers: list[Callable[[*Arguments], object]] = []

    def subscribe(self, callback: Callable[[*Arguments], object]) -> None:
        self._subscribers.append(callback)

    def unsubscribe(self, callback: Callable[[*Arguments], object]) -> None:
        self._subscribers.remove(callback)

    def emit(self, *arguments: *Arguments) -> None:
        for callback in self._subscribers:
            callback(*arguments)
