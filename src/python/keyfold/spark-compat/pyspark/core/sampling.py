"""Random sampling. With the same seed and partitions, it selects the records that PySpark does."""

from __future__ import annotations

import math
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any

DISCARDED_DRAW_COUNT = 10
LARGE_POISSON_MEAN = 20.0


def choose_seed(seed: int | None, max_seed: int = sys.maxsize) -> int:
    return random.randint(0, max_seed) if seed is None else seed


def create_generator(seed: int, partition_index: int) -> random.Random:
    generator = random.Random(seed ^ partition_index)
    for _ in range(DISCARDED_DRAW_COUNT):
        generator.randint(0, 1)
    return generator


def draw_poisson(generator: random.Random, mean: float) -> int:
    """Counts arrivals in unit time: by Knuth's product, or where that underflows, by a sum."""
    arrival_count = 0
    if mean < LARGE_POISSON_MEAN:
        threshold, product = math.exp(-mean), 1.0
        while (product := product * generator.random()) > threshold:
            arrival_count += 1
    else:
        elapsed = 0.0
        while (elapsed := elapsed + generator.expovariate(mean)) < 1.0:
            arrival_count += 1
    return arrival_count


def sample_records(
    with_replacement: bool,
    get_fraction: Callable[[Any], float],
    seed: int,
    partition_index: int,
    records: Iterable[Any],
) -> Iterator[Any]:
    generator = create_generator(seed, partition_index)
    for record in records:
        if with_replacement:
            yield from repeat(record, draw_poisson(generator, get_fraction(record)))
        elif generator.random() < get_fraction(record):
            yield record


def select_range(
    low: float, high: float, seed: int, partition_index: int, records: Iterable[Any]
) -> Iterator[Any]:
    generator = create_generator(seed, partition_index)
    return (record for record in records if low <= generator.random() < high)


def compute_oversampling_fraction(sample_size: int, total: int, with_replacement: bool) -> float:
    """A fraction that yields at least `sample_size` of `total` records, all but certainly."""
    fraction = sample_size / total
    if with_replacement:
        return fraction + (9 if sample_size < 12 else 5) * math.sqrt(fraction / total)
    margin = -math.log(5e-5) / total  # from the Chernoff bound for that probability of failure
    return min(1, fraction + margin + math.sqrt(margin * margin + 2 * margin * fraction))
