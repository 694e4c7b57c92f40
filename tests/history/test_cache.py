import numpy as np

from wsdm_adapt.history.cache import MAX_CACHED_BYTES, ArrayCache


def computed_for(keys, size):
    """Asks one cache for each key in turn, and returns those that it had to compute."""
    cache, computed = ArrayCache(), []
    for key in keys:
        array = cache.get(key, lambda key=key: computed.append(key) or np.full(size, key, "S1"))
        assert array[0] == key.encode()
    return "".join(computed)


def test_the_least_recently_used_array_makes_room():
    assert computed_for("abacab", MAX_CACHED_BYTES // 2) == "abcb"


def test_an_array_over_the_bound_is_kept_alone():
    assert computed_for("aabba", MAX_CACHED_BYTES + 1) == "aba"
