"""The progress callback of long operations."""

from collections.abc import Callable

# Receives the completed fraction, from 0 to 1. It may raise an exception to cancel the operation.
type ProgressCallback = Callable[[float], None]
