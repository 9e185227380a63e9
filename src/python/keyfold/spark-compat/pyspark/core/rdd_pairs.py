"""The methods of RDD that compare keys."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar, cast

from keyfold._native import combine_pairs, portable_hash
from keyfold.spark import jobs
from keyfold.spark.nodes.combine import Combine, Combiner
from keyfold.spark.nodes.group import Group, ResultIterable
from keyfold.spark.nodes.join import Join, JoinKind
from keyfold.spark.nodes.narrow import Transformation
from keyfold.spark.nodes.sort import Sort
from keyfold.spark.partitions import Layout
from keyfold.spark.plan import Node
from keyfold.spark.reducers import find_aggregates
from pyspark.core.rdd_actions import Actions
from pyspark.core.rdd_base import Partitioner, RDDBase
from pyspark.core.rdd_transformations import require_positive_count

if TYPE_CHECKING:
    from pyspark.core.rdd import RDD

T_co = TypeVar("T_co", covariant=True)
K = TypeVar("K")
V = TypeVar("V")
U = TypeVar("U")

HashFunction = Callable[[Any], int]


class PairMethods(Actions[T_co]):
    def keys(self: PairMethods[tuple[K, V]]) -> RDD[K]:
        return self._transform(Transformation("keys"))

    def values(self: PairMethods[tuple[K, V]]) -> RDD[V]:
        return self._transform(Transformation("values"))

    def mapValues(self: PairMethods[tuple[K, V]], f: Callable[[V], U]) -> RDD[tuple[K, U]]:
        return self._transform(Transformation("map_values", f), preserves_partitioning=True)

    def flatMapValues(
        self: PairMethods[tuple[K, V]], f: Callable[[V], Iterable[U]]
    ) -> RDD[tuple[K, U]]:
        return self.flatMap(lambda pair: ((pair[0], value) for value in f(pair[1])), True)

    def sampleByKey(
        self, withReplacement: bool, fractions: Mapping[Any, float], seed: int | None = None
    ) -> RDD[T_co]:
        for key, fraction in fractions.items():
            if not fraction >= 0:
                raise AssertionError(f"Negative fraction value: {fraction}, for key {key!r}")
        return self._unpack_pairs()._sample(withReplacement, lambda pair: fractions[pair[0]], seed)

    def _unpack_pairs(self) -> RDD[Any]:
        return self._transform(Transformation("unpack_pairs"), preserves_partitioning=True)

    def _get_pair_node(self) -> Node:
        """The first two fields of each record. PySpark's joins ignore any others."""
        return self._transform(Transformation("index_pairs"))._get_node()

    def _create_partitioner(
        self,
        partition_count: int | None,
        function: HashFunction = portable_hash,
        others: Sequence[RDDBase[Any]] = (),
    ) -> Partitioner:
        if partition_count is None:
            return Partitioner(self._get_default_partition_count(*others), function)
        return Partitioner(require_positive_count(partition_count), function)

    def _get_fresh_node(self) -> Node:
        """A node with the functions as they are now, as a shuffle of PySpark captures them."""
        return (self._unpack_pairs() if self._pipeline else self)._get_node()

    def partitionBy(
        self, numPartitions: int | None, partitionFunc: HashFunction = portable_hash
    ) -> RDD[T_co]:
        partitioner = self._create_partitioner(numPartitions, partitionFunc)
        if partitioner == self.partitioner:
            return cast("RDD[T_co]", self)
        count = partitioner.numPartitions
        return self._exchange(
            count,
            lambda _, pairs: ((partitionFunc(key) % count, (key, value)) for key, value in pairs),
            Layout.ORDERED,
            partitioner,
        )

    def _combine(
        self,
        combiner: Combiner,
        aggregates: tuple[str, ...],
        partition_count: int | None,
        hash_function: HashFunction,
    ) -> RDD[Any]:
        partitioner = self._create_partitioner(partition_count, hash_function)
        parent = self._get_fresh_node()
        node = Combine(partitioner, partitioner.numPartitions, parent, combiner, aggregates)
        return self._derive("ShuffledRDD", node, partitioner=partitioner)

    def combineByKey(
        self: PairMethods[tuple[K, V]],
        createCombiner: Callable[[V], U],
        mergeValue: Callable[[U, V], U],
        mergeCombiners: Callable[[U, U], U],
        numPartitions: int | None = None,
        partitionFunc: HashFunction = portable_hash,
    ) -> RDD[tuple[K, U]]:
        combiner = Combiner(createCombiner, mergeValue, mergeCombiners)
        return self._combine(combiner, (), numPartitions, partitionFunc)

    def reduceByKey(
        self: PairMethods[tuple[K, V]],
        func: Callable[[V, V], V],
        numPartitions: int | None = None,
        partitionFunc: HashFunction = portable_hash,
    ) -> RDD[tuple[K, V]]:
        combiner = Combiner(None, func, func)
        return self._combine(combiner, find_aggregates(func), numPartitions, partitionFunc)

    def aggregateByKey(
        self: PairMethods[tuple[K, V]],
        zeroValue: U,
        seqFunc: Callable[[U, V], U],
        combFunc: Callable[[U, U], U],
        numPartitions: int | None = None,
        partitionFunc: HashFunction = portable_hash,
    ) -> RDD[tuple[K, U]]:
        is_neutral = type(zeroValue) is int and not zeroValue
        is_sum = is_neutral and find_aggregates(seqFunc) == find_aggregates(combFunc) == ("sum",)
        combiner = Combiner(
            lambda value: seqFunc(copy.deepcopy(zeroValue), value), seqFunc, combFunc
        )
        return self._combine(combiner, ("sum",) if is_sum else (), numPartitions, partitionFunc)

    def foldByKey(
        self: PairMethods[tuple[K, V]],
        zeroValue: V,
        func: Callable[[V, V], V],
        numPartitions: int | None = None,
        partitionFunc: HashFunction = portable_hash,
    ) -> RDD[tuple[K, V]]:
        return self.aggregateByKey(zeroValue, func, func, numPartitions, partitionFunc)

    def distinct(self, numPartitions: int | None = None) -> RDD[T_co]:
        return self._key_by_record().reduceByKey(max, numPartitions).keys()

    def groupByKey(
        self: PairMethods[tuple[K, V]],
        numPartitions: int | None = None,
        partitionFunc: HashFunction = portable_hash,
    ) -> RDD[tuple[K, ResultIterable[V]]]:
        partitioner = self._create_partitioner(numPartitions, partitionFunc)
        node = Group(partitioner, partitioner.numPartitions, self._get_fresh_node())
        return self._derive("ShuffledRDD", node, partitioner=partitioner)

    def groupBy(
        self,
        f: Callable[[T_co], K],
        numPartitions: int | None = None,
        partitionFunc: HashFunction = portable_hash,
    ) -> RDD[tuple[K, ResultIterable[T_co]]]:
        pairs: RDD[tuple[Any, Any]] = self.keyBy(f)
        return pairs.groupByKey(numPartitions, partitionFunc)

    def _cogroup(self, others: Sequence[RDD[Any]], partition_count: int | None) -> RDD[Any]:
        partitioner = self._create_partitioner(partition_count, others=others)
        parents = [rdd._get_pair_node() for rdd in (self, *others)]
        node = Group(partitioner, partitioner.numPartitions, *parents)
        return self._derive("CoGroupedRDD", node, others, partitioner)

    def cogroup(
        self: PairMethods[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[ResultIterable[V], ResultIterable[U]]]]:
        return self._cogroup([other], numPartitions)

    def groupWith(
        self: PairMethods[tuple[K, Any]], other: RDD[tuple[K, Any]], *others: RDD[tuple[K, Any]]
    ) -> RDD[tuple[K, tuple[ResultIterable[Any], ...]]]:
        return self._cogroup([other, *others], None)

    def _join(self, other: RDD[Any], partition_count: int | None, kind: JoinKind) -> RDD[Any]:
        partitioner = self._create_partitioner(partition_count, others=[other])
        left, right = self._get_pair_node(), other._get_pair_node()
        node = Join(partitioner, partitioner.numPartitions, left, right, kind)
        return self._derive("JoinedRDD", node, [other], partitioner)

    def join(
        self: PairMethods[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V, U]]]:
        return self._join(other, numPartitions, JoinKind(False, False))

    def leftOuterJoin(
        self: PairMethods[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V, U | None]]]:
        return self._join(other, numPartitions, JoinKind(True, False))

    def rightOuterJoin(
        self: PairMethods[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V | None, U]]]:
        return self._join(other, numPartitions, JoinKind(False, True))

    def fullOuterJoin(
        self: PairMethods[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V | None, U | None]]]:
        return self._join(other, numPartitions, JoinKind(True, True))

    def subtractByKey(
        self: PairMethods[tuple[K, V]], other: RDD[tuple[K, Any]], numPartitions: int | None = None
    ) -> RDD[tuple[K, V]]:
        groups = self._cogroup([other], numPartitions)
        return groups.filter(lambda group: not group[1][1]).flatMapValues(itemgetter(0))

    def _key_by_record(self: PairMethods[Any]) -> RDD[tuple[Any, int]]:
        """The value is an int, so that the library can reduce it."""
        return self.map(lambda record: (record, 0))

    def subtract(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[T_co]:
        return self._key_by_record().subtractByKey(other._key_by_record(), numPartitions).keys()

    def intersection(self, other: RDD[Any]) -> RDD[T_co]:
        groups = self._key_by_record().cogroup(other._key_by_record())
        return groups.filter(lambda group: all(group[1])).keys()

    def sortByKey(
        self,
        ascending: bool = True,
        numPartitions: int | None = None,
        keyfunc: Callable[[Any], Any] | None = None,
    ) -> RDD[T_co]:
        count = self._create_partitioner(numPartitions).numPartitions
        if keyfunc is None and count != 1:
            return self._sort_pairs(ascending, count)
        # With one partition, PySpark accepts records of any length and leaves them as they are.
        records: PairMethods[Any] = self if count == 1 else self._unpack_pairs()
        get_key = keyfunc or (lambda key: key)
        return records.sortBy(lambda record: get_key(record[0]), ascending, count)

    def sortBy(
        self,
        keyfunc: Callable[[T_co], Any],
        ascending: bool = True,
        numPartitions: int | None = None,
    ) -> RDD[T_co]:
        count = self._create_partitioner(numPartitions).numPartitions
        return self.keyBy(keyfunc)._sort_pairs(ascending, count).values()

    def _sort_pairs(self, is_ascending: bool, partition_count: int) -> RDD[Any]:
        node = Sort(partition_count, self._get_fresh_node(), bool(is_ascending))
        return self._derive("SortedRDD", node)

    def repartitionAndSortWithinPartitions(
        self,
        numPartitions: int | None = None,
        partitionFunc: HashFunction = portable_hash,
        ascending: bool = True,
        keyfunc: Callable[[Any], Any] | None = None,
    ) -> RDD[T_co]:
        """partitionBy preserves the order, so a global sort before it sorts each partition."""
        count = self._create_partitioner(numPartitions).numPartitions
        return self.sortByKey(ascending, count, keyfunc).partitionBy(count, partitionFunc)

    def collectAsMap(self: PairMethods[tuple[K, V]]) -> dict[K, V]:
        return dict(self.collect())

    def countByKey(self: PairMethods[tuple[K, V]]) -> dict[K, int]:
        return self.keys().countByValue()

    def reduceByKeyLocally(self: PairMethods[tuple[K, V]], func: Callable[[V, V], V]) -> dict[K, V]:
        def reduce_pairs(pairs: Iterable[tuple[K, V]]) -> dict[K, V]:
            states: dict[K, V] = {}
            combine_pairs(states, pairs, None, func)
            return states

        def list_states(pairs: Iterator[tuple[K, V]]) -> Iterable[tuple[K, V]]:
            return reduce_pairs(pairs).items()

        return reduce_pairs(self._summarize(list_states, Layout.PARTITIONED))

    def lookup(self: PairMethods[tuple[K, V]], key: K) -> list[V]:
        values = self.filter(lambda pair: pair[0] == key).values()
        if self.partitioner is None or self.getNumPartitions() == 0:
            return values.collect()
        return values._submit(jobs.collect_partitions, [self.partitioner(key)])
