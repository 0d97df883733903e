"""Properties whose values are stored in `Chain.cache`, and freed with the chain.

A cached value must not refer to its chain, or only the cycle collector could free the two.
"""

from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Protocol, cast

from posterm.engine.model.chain import Chain


class CacheClient(Protocol):
    """A short-lived reader of a chain. Clients with an equal `cache_key` compute equal results."""

    chain: Chain
    cache_key: Hashable


def get_or_compute[T](chain: Chain, key: Hashable, compute: Callable[[], T]) -> T:
    """Call `chain.cache.get_or_compute`, preserving the result type of `compute`."""
    return cast(T, chain.cache.get_or_compute(key, compute))


def chain_cached_property[Client: CacheClient, T](
    compute: Callable[[Client], T],
) -> cached_property[T]:
    """Like `functools.cached_property`, but the value outlives the client in `Chain.cache`."""

    @wraps(compute)
    def get_value(client: Client) -> T:
        key = compute.__qualname__, client.cache_key
        return get_or_compute(client.chain, key, lambda: compute(client))

    return cached_property(get_value)
