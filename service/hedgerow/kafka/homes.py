"""One key is one history: a stream lives in the murmur2 partition of its name, as Java would place it."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from kafka.partitioner import murmur2

from hedgerow.engine.limits import MAX_NAME_BYTES
from hedgerow.kafka.port import Column

_remembered = lru_cache(maxsize=2**17)(murmur2)


def home(key: bytes | None, partitions: int) -> int:
    key = key or b""
    hashed: int = _remembered(key) if len(key) <= MAX_NAME_BYTES else murmur2(key)
    return (hashed & 0x7FFFFFFF) % partitions


def by_home(keys: Column, values: Column, partitions: int) -> Mapping[int, tuple[Column, Column]]:
    """The keys and values of each partition, in their order."""
    homes: dict[bytes | None, int] = {key: home(key, partitions) for key in set(keys)} if partitions > 1 else {None: 0}
    if len(numbers := set(homes.values())) == 1:
        return {numbers.pop(): (keys, values)}
    places = defaultdict(list)
    for place, number in enumerate(map(homes.__getitem__, keys)):
        places[number].append(place)
    return {number: ([keys[i] for i in own], [values[i] for i in own]) for number, own in places.items()}
