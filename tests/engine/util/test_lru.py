import pickle

from posterm.engine.util.lru import LruCache


def test_put_evicts_least_recently_used_entry():
    cache = LruCache(2)
    cache.put("a", 1)
    cache.put("b", 2)
    cache.get("a")
    cache.put("c", 3)
    assert [cache.get(key) for key in "abc"] == [1, None, 3]


def test_put_retains_newest_entry_above_max_size():
    cache = LruCache(5, len)
    cache.put("a", "123")
    cache.put("b", "1234567")
    assert (len(cache), cache.total_size, cache.get("b")) == (1, 7, "1234567")


def test_put_counts_replaced_entry_once():
    cache = LruCache(5, len)
    cache.put("a", "123")
    cache.put("a", "12")
    assert cache.total_size == 2


def test_get_or_compute_caches_none():
    cache, calls = LruCache(1), []
    for _ in range(2):
        assert cache.get_or_compute("a", lambda: calls.append(1)) is None
    assert calls == [1]


def test_unpickled_cache_is_empty():
    cache = LruCache(5, len)
    cache.put("a", "123")
    copy = pickle.loads(pickle.dumps(cache))
    assert (len(copy), copy.max_size) == (0, 5)
