"""The transformations of RDD that compare no keys."""

from __future__ import annotations

import itertools
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from keyfold.spark.nodes import narrow
from keyfold.spark.nodes.exchange import Exchange, Union
from keyfold.spark.nodes.narrow import Transformation
from keyfold.spark.partitions import Layout
from pyspark.core import sampling
from pyspark.core.rdd_base import Partitioner, RDDBase

if TYPE_CHECKING:
    from pyspark.core.rdd import RDD

T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")


def require_positive_count(partition_count: int) -> int:
    if not partition_count > 0:
        raise ValueError("Number of partitions must be positive.")
    return int(partition_count)


class Transformations(RDDBase[T_co]):
    _union_operands: Sequence[RDDBase[Any]] = ()

    def map(self, f: Callable[[T_co], U], preservesPartitioning: bool = False) -> RDD[U]:
        return self._transform(Transformation("map", f), preservesPartitioning)

    def flatMap(
        self, f: Callable[[T_co], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        return self._transform(Transformation("flat_map", f), preservesPartitioning)

    def filter(self, f: Callable[[T_co], object]) -> RDD[T_co]:
        return self._transform(Transformation("filter", f), preserves_partitioning=True)

    def keyBy(self, f: Callable[[T_co], U]) -> RDD[tuple[U, T_co]]:
        return self._transform(Transformation("key_by", f))

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterator[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        step = Transformation("partition", f, Layout.PARTITIONED)
        return self._transform(step, preservesPartitioning)

    def mapPartitionsWithSplit(
        self, f: Callable[[int, Iterator[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        message = "mapPartitionsWithSplit is deprecated; use mapPartitionsWithIndex instead"
        warnings.warn(message, FutureWarning, stacklevel=2)
        return self.mapPartitionsWithIndex(f, preservesPartitioning)

    def mapPartitions(
        self, f: Callable[[Iterator[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        return self.mapPartitionsWithIndex(lambda _, records: f(records), preservesPartitioning)

    def glom(self) -> RDD[list[T_co]]:
        return self.mapPartitions(lambda records: [list(records)])

    def pipe(
        self, command: str, env: dict[str, str] | None = None, checkCode: bool = False
    ) -> RDD[str]:
        from pyspark.core.pipe import pipe_records  # subprocess is slow to import

        return self.mapPartitions(partial(pipe_records, command, env or {}, checkCode))

    def sample(self, withReplacement: bool, fraction: float, seed: int | None = None) -> RDD[T_co]:
        if not fraction >= 0:
            raise ValueError("Fraction must be nonnegative.")
        return self._sample(withReplacement, lambda _: fraction, seed)

    def _sample(
        self, with_replacement: bool, get_fraction: Callable[[Any], float], seed: int | None
    ) -> RDD[T_co]:
        function = partial(
            sampling.sample_records, with_replacement, get_fraction, sampling.choose_seed(seed)
        )
        return self.mapPartitionsWithIndex(function, preservesPartitioning=True)

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list[RDD[T_co]]:
        if not all(weight >= 0 for weight in weights):
            raise ValueError("Weights must be nonnegative")
        total = float(sum(weights))
        if not total > 0:
            raise ValueError("Sum of weights must be positive")
        seed = sampling.choose_seed(seed, max_seed=2**32 - 1)
        bounds = itertools.accumulate((weight / total for weight in weights), initial=0.0)
        return [
            self.mapPartitionsWithIndex(partial(sampling.select_range, low, high, seed), True)
            for low, high in itertools.pairwise(bounds)
        ]

    def zipWithIndex(self) -> RDD[tuple[T_co, int]]:
        return self._derive("ZippedWithIndexRDD", narrow.ZipWithIndex(self._get_node()))

    def zipWithUniqueId(self) -> RDD[tuple[T_co, int]]:
        stride = self.getNumPartitions()
        return self.mapPartitionsWithIndex(
            lambda index, records: zip(records, itertools.count(index, stride))
        )

    def zip(self, other: RDD[U]) -> RDD[tuple[T_co, U]]:
        if self.getNumPartitions() != other.getNumPartitions():
            raise ValueError("Can only zip with RDD which has the same number of partitions")
        node = narrow.ZipPartitions(narrow.zip_records, self._get_node(), other._get_node())
        return self._derive("ZippedPartitionsRDD", node, [other])

    def union(self, other: RDD[U]) -> RDD[T_co | U]:
        return self._unite([other])

    def __add__(self, other: RDD[U]) -> RDD[T_co | U]:
        return self.union(other) if isinstance(other, RDDBase) else NotImplemented

    def _unite(self, others: Sequence[Transformations[Any]]) -> RDD[Any]:
        if others and self._is_copartitioned(others):
            nodes = [rdd._get_node() for rdd in (self, *others)]
            node = narrow.ZipPartitions(narrow.concatenate_records, *nodes)
            return self._derive("PartitionerAwareUnionRDD", node, others, self.partitioner)
        # Flattened, so that a loop of unions moves each record once.
        operands: list[RDDBase[Any]] = []
        for rdd in (self, *others):
            is_flattened = rdd._union_operands and not (rdd.is_cached or rdd.is_checkpointed)
            operands += rdd._union_operands if is_flattened else [rdd]
        result = self._derive("UnionRDD", Union(*(rdd._get_node() for rdd in operands)), others)
        result._union_operands = operands
        return result

    def _exchange(
        self,
        partition_count: int,
        route: Callable[[int, Iterator[Any]], Iterable[tuple[int, Any]]],
        layout: Layout = Layout.PARTITIONED,
        partitioner: Partitioner | None = None,
    ) -> RDD[Any]:
        """`route(index, records)` yields (new partition, record), and observes only `layout`."""
        routed = self._transform(Transformation("partition", route, layout))
        node = Exchange(partition_count, routed._get_node())
        return self._derive("ShuffledRDD", node, partitioner=partitioner)

    def repartition(self, numPartitions: int) -> RDD[T_co]:
        count = require_positive_count(numPartitions)
        return self._exchange(
            count,
            lambda index, records: zip((i % count for i in itertools.count(index)), records),
        )

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> RDD[T_co]:
        if shuffle:
            return self.repartition(numPartitions)
        count, old_count = require_positive_count(numPartitions), self.getNumPartitions()
        if count >= old_count:
            return self._transform_partitions(iter, Layout.UNORDERED)
        ends = [(index + 1) * old_count // count for index in range(count)]
        return self._exchange(
            count, lambda index, records: zip(itertools.repeat(bisect_right(ends, index)), records)
        )

    def cartesian(self, other: RDD[U]) -> RDD[tuple[T_co, U]]:
        """Partition i * m + j pairs partition i of this RDD with partition j of the m others."""
        width = other.getNumPartitions()
        count = self.getNumPartitions() * width

        def replicate(rdd: Transformations[Any], get_targets: Callable[[int], range]) -> RDD[Any]:
            return rdd._exchange(
                count,
                lambda index, records: (
                    (target, record) for record in records for target in get_targets(index)
                ),
            )

        left = replicate(self, lambda index: range(index * width, (index + 1) * width))
        right = replicate(other, lambda index: range(index, count, width))
        node = narrow.ZipPartitions(narrow.pair_all_records, left._get_node(), right._get_node())
        return self._derive("CartesianRDD", node, [other])
