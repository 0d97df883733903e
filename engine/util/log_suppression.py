"""Temporary suppression of the warnings that a dependency logs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def suppress_log_output(logger_name: str) -> Iterator[None]:
    """Keep the records of `logger_name` from the last-resort handler, which writes to stderr.

    Handlers that the application has configured still receive them.
    """
    logger, handler = logging.getLogger(logger_name), logging.NullHandler()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
