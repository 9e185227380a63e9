"""The numeric actions of RDD. The approximate ones give exact answers."""

from __future__ import annotations

import math
import operator
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any, TypeVar

from keyfold.spark.partitions import Layout
from pyspark.core.rdd_pairs import PairMethods
from pyspark.statcounter import StatCounter

T_co = TypeVar("T_co", covariant=True)

MIN_RELATIVE_DEVIATION = 0.000017
EQUAL_WIDTH_TOLERANCE = 1e-10


class BoundedFloat(float):
    """An estimate with its confidence interval."""

    confidence: float
    low: float
    high: float

    def __new__(cls, mean: float, confidence: float, low: float, high: float) -> BoundedFloat:
        result = super().__new__(cls, mean)
        result.confidence, result.low, result.high = confidence, low, high
        return result


def create_exact_estimate(value: float) -> BoundedFloat:
    return BoundedFloat(value, 1.0, value, value)


def is_present(value: object) -> bool:
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def extend_range(left: tuple[Any, Any], right: tuple[Any, Any]) -> tuple[Any, Any]:
    return min(left[0], right[0]), max(left[1], right[1])


def divide_range(low: Any, high: Any, bucket_count: int) -> tuple[list[Any], Any]:
    """Returns the edges and the width of equal buckets. An integral width stays an int."""
    try:
        width = (high - low) / bucket_count
    except TypeError:
        raise TypeError("Can not generate buckets with non-number in RDD") from None
    if math.isinf(width):
        raise ValueError("Can not generate buckets with infinite value")
    if int(width) * bucket_count == high - low:
        width = int(width)
    return [index * width + low for index in range(bucket_count)] + [high], width


def find_equal_width(edges: Sequence[Any]) -> Any:
    """Validates `edges`. Returns the buckets' width, or None unless all have the same."""
    if len(edges) < 2:
        raise ValueError("buckets should have more than one value")
    if not all(map(is_present, edges)):
        raise ValueError("can not have None or NaN in buckets")
    if any(low > high for low, high in pairwise(edges)):
        raise ValueError("buckets should be sorted")
    if any(low == high for low, high in pairwise(edges)):
        raise ValueError("buckets should not contain duplicated values")
    try:
        widths = [high - low for low, high in pairwise(edges)]
        is_equal = max(widths) - min(widths) < EQUAL_WIDTH_TOLERANCE
    except TypeError:
        return None
    return (edges[-1] - edges[0]) / len(widths) if is_equal else None


def count_by_bucket(edges: Sequence[Any], width: Any, values: Iterable[Any]) -> list[list[int]]:
    counts = [0] * (len(edges) - 1)
    for value in values:
        if edges[0] <= value <= edges[-1]:
            index = int((value - edges[0]) / width) if width else bisect_right(edges, value) - 1
            counts[min(index, len(counts) - 1)] += 1
    return [counts]


class Statistics(PairMethods[T_co]):
    def sum(self: Statistics[Any]) -> Any:
        totals = self._summarize(lambda records: [sum(records)], Layout.UNORDERED)
        return reduce(operator.add, totals, 0)  # sum() would compensate, which PySpark's does not

    def stats(self) -> StatCounter:
        counters = self._summarize(lambda records: [StatCounter(records)], Layout.PARTITIONED)
        return reduce(StatCounter.mergeStats, counters, StatCounter())

    def mean(self) -> Any:
        return self.stats().mean()

    def variance(self) -> Any:
        return self.stats().variance()

    def stdev(self) -> Any:
        return self.stats().stdev()

    def sampleVariance(self) -> Any:
        return self.stats().sampleVariance()

    def sampleStdev(self) -> Any:
        return self.stats().sampleStdev()

    def histogram(self, buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
        values: Statistics[Any] = self.filter(is_present)
        if isinstance(buckets, (list, tuple)):
            edges: Sequence[Any] = buckets
            width = find_equal_width(edges)
        elif not isinstance(buckets, int):
            raise TypeError("buckets should be a list or tuple or number(int or long)")
        elif buckets < 1:
            raise ValueError("number of buckets must be >= 1")
        else:
            low, high = values.map(lambda value: (value, value)).reduce(extend_range)
            if low == high or buckets == 1:
                return [low, high], [values.count()]
            edges, width = divide_range(low, high, buckets)
        counts = values._summarize(partial(count_by_bucket, edges, width), Layout.UNORDERED)
        return edges, [sum(row[index] for row in counts) for index in range(len(edges) - 1)]

    def countApprox(self, timeout: int, confidence: float = 0.95) -> int:
        return self.count()

    def sumApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        return create_exact_estimate(float(self.sum()))

    def meanApprox(self: Statistics[Any], timeout: int, confidence: float = 0.95) -> BoundedFloat:
        return create_exact_estimate(self.map(float).mean())

    def countApproxDistinct(self, relativeSD: float = 0.05) -> int:
        if relativeSD < MIN_RELATIVE_DEVIATION:
            raise ValueError(f"relativeSD should be greater than {MIN_RELATIVE_DEVIATION:f}")
        return self.distinct().count()
