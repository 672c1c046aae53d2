"""herdgate's hit ratio on a seeded trace, and that of an LRU which holds as many entries."""

import itertools
import random
from collections import OrderedDict
from dataclasses import replace

from load import format_request, replay_requests
from measure import Environment, start_server
from origin import get_body
from servers import Program
from setups import Setup
from workloads import MISS

KEYS = 1_000_000
EXPONENT = 0.9
CRAWL_SHARE = 0.2
ZIPF = replace(MISS, setup=Setup(cache_mib=8))


def make_trace(length: int) -> list[int]:
    """The crawler's keys are numbered after the popular keys, and each is requested once."""
    rng, crawl = random.Random(1), itertools.count(KEYS)
    popular = rng.choices(range(KEYS), [(rank + 1) ** -EXPONENT for rank in range(KEYS)], k=length)
    return [next(crawl) if rng.random() < CRAWL_SHARE else key for key in popular]


def count_lru_hits(cache: OrderedDict[int, None], capacity: int, keys: list[int]) -> int:
    hits = 0
    for key in keys:
        hits += key in cache
        cache[key] = None
        cache.move_to_end(key)
        if len(cache) > capacity:
            cache.popitem(last=False)
    return hits


def measure_hit_ratios(env: Environment, program: Program, length: int) -> tuple[int, float, float]:
    """Returns the entry count, and the hit ratios of herdgate and the LRU over the trace's second half."""
    trace = make_trace(length)
    warming, counted = trace[: length // 2], trace[length // 2 :]
    with start_server(env, program, ZIPF) as (server, _):

        def count_fetches(keys: list[int]) -> int:
            before = env.origin.get_fetch_count()
            replay_requests(server, (format_request(f"{ZIPF.path}?key={key}") for key in keys), get_body(ZIPF))
            return env.origin.get_fetch_count() - before

        count_fetches(warming)
        misses, entries = count_fetches(counted), server.get_metric("store_entries")
    lru: OrderedDict[int, None] = OrderedDict()
    count_lru_hits(lru, entries, warming)
    return entries, 1 - misses / len(counted), count_lru_hits(lru, entries, counted) / len(counted)
