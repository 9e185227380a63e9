"""SparkContext: creates RDDs and shared variables."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice, pairwise, repeat
from typing import Any, ClassVar, TypeVar

from keyfold.spark import driver, input_files, jobs
from keyfold.spark.driver import RemoteNode
from keyfold.spark.input_files import Split
from keyfold.spark.nodes.sources import SplitSource
from keyfold.spark.part_files import read_pickle_file
from keyfold.spark.partitions import Layout
from keyfold.spark.plan import Node
from pyspark import accumulators
from pyspark.accumulators import Accumulator, AccumulatorParam
from pyspark.conf import SparkConf
from pyspark.core.broadcast import Broadcast
from pyspark.core.context_base import ContextBase
from pyspark.core.rdd import RDD
from pyspark.core.rdd_transformations import require_positive_count

T = TypeVar("T")
U = TypeVar("U")

MAX_BATCH_SIZE = 1024
DEFAULT_ACCUMULATOR_PARAMS = {
    int: accumulators.INT_ACCUMULATOR_PARAM,
    float: accumulators.FLOAT_ACCUMULATOR_PARAM,
    complex: accumulators.COMPLEX_ACCUMULATOR_PARAM,
}


def compute_slice_bounds(length: int, slice_count: int, batch_size: int) -> list[tuple[int, int]]:
    """PySpark cuts a collection into batches, and divides the batches among the slices."""
    batch_count = -(-length // batch_size)
    starts = (index * batch_count // slice_count * batch_size for index in range(slice_count + 1))
    return list(pairwise(starts))


def read_pickle_files(paths: list[str]) -> Iterator[Any]:
    return chain.from_iterable(map(read_pickle_file, paths))


class SparkContext(ContextBase):
    """The ranks run for as long as the script does, so a context only holds settings."""

    _active_spark_context: ClassVar[SparkContext | None] = None

    def __init__(
        self,
        master: str | None = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: Iterable[str] | None = None,
        environment: Mapping[str, str] | None = None,
        batchSize: int = 0,
        serializer: object = None,
        conf: SparkConf | None = None,
    ) -> None:
        if active := SparkContext._active_spark_context:
            raise ValueError(f"Cannot run multiple SparkContexts at once; existing {active}")
        settings = SparkConf().setAll(conf.getAll() if conf else ())
        arguments = {"spark.master": master, "spark.app.name": appName, "spark.home": sparkHome}
        settings.setAll((name, value) for name, value in arguments.items() if value)
        super().__init__(settings.setExecutorEnv(pairs=(environment or {}).items()))
        self._max_batch_size = batchSize or MAX_BATCH_SIZE
        for path in pyFiles or ():
            self.addPyFile(path)
        SparkContext._active_spark_context = self

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        return SparkContext._active_spark_context or SparkContext(conf=conf)

    def stop(self) -> None:
        self._is_stopped = True
        if SparkContext._active_spark_context is self:
            SparkContext._active_spark_context = None

    def __enter__(self) -> SparkContext:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _create_source(self, kind: str, list_splits: Callable[[], Sequence[Split]]) -> RDD[Any]:
        """As in Spark, files are not listed until the partitions are needed."""
        self._require_active()
        return RDD(self, kind, lambda: RemoteNode(SplitSource(list_splits())))

    def emptyRDD(self) -> RDD[Any]:
        return self._create_source("EmptyRDD", list)

    def range(
        self, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None
    ) -> RDD[int]:
        numbers = range(0, start, step) if end is None else range(start, end, step)
        return self.parallelize(numbers, numSlices)

    def parallelize(self, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
        self._require_active()
        count = require_positive_count(self.defaultParallelism if numSlices is None else numSlices)
        collection: Any = c if hasattr(c, "__len__") else list(c)
        if isinstance(collection, builtins.range):
            bounds = compute_slice_bounds(len(collection), count, 1)
            splits: list[Split] = [collection[start:end].__iter__ for start, end in bounds]
            source = self._create_source("ParallelCollectionRDD", lambda: splits)
            return source._transform_partitions(iter, Layout.UNORDERED)  # a PythonRDD, as in Spark

        batch_size = max(1, min(len(collection) // count, self._max_batch_size))
        bounds = compute_slice_bounds(len(collection), count, batch_size)
        records = iter(collection)
        routed = (
            zip(repeat(index), islice(records, end - start if index < count - 1 else None))
            for index, (start, end) in enumerate(bounds)
        )
        node = RemoteNode(Node(count))
        driver.pinned_nodes += driver.submit_job(partial(jobs.scatter_records, node), routed)
        return RDD(self, "ParallelCollectionRDD", lambda: node)

    def textFile(
        self, name: str, minPartitions: int | None = None, use_unicode: bool = True
    ) -> RDD[str]:
        count = minPartitions or self.defaultMinPartitions
        rdd = self._create_source(
            "TextFileRDD",
            lambda: input_files.split_text_files(input_files.list_files(name), count, use_unicode),
        )
        return rdd.setName(str(name))

    def _read_files(
        self, path: str, partition_count: int | None, read: Callable[[list[str]], Iterable[Any]]
    ) -> RDD[Any]:
        """`read` gives the records of a partition's files."""
        count = partition_count or self.defaultMinPartitions

        def list_splits() -> list[Split]:
            groups = input_files.group_files(input_files.list_files(path), count)
            return [partial(read, paths) for paths in groups]

        return self._create_source("WholeFilesRDD", list_splits).setName(str(path))

    def wholeTextFiles(
        self, path: str, minPartitions: int | None = None, use_unicode: bool = True
    ) -> RDD[tuple[str, str]]:
        read = partial(input_files.read_whole_text, use_unicode=use_unicode)
        return self._read_files(path, minPartitions, partial(map, read))

    def binaryFiles(self, path: str, minPartitions: int | None = None) -> RDD[tuple[str, bytes]]:
        return self._read_files(path, minPartitions, partial(map, input_files.read_whole_binary))

    def pickleFile(self, name: str, minPartitions: int | None = None) -> RDD[Any]:
        count = max(minPartitions or 0, self.defaultParallelism)
        return self._read_files(name, count, read_pickle_files)

    def binaryRecords(self, path: str, recordLength: int) -> RDD[bytes]:
        return self._create_source(
            "BinaryRecordsRDD",
            lambda: input_files.split_binary_records(input_files.list_files(path), recordLength),
        )

    def union(self, rdds: Sequence[RDD[T]]) -> RDD[T]:
        return rdds[0]._unite(rdds[1:])

    def runJob(
        self,
        rdd: RDD[T],
        partitionFunc: Callable[[Iterator[T]], Iterable[U]],
        partitions: Iterable[int] | None = None,
        allowLocal: bool = False,
    ) -> list[U]:
        valid_indexes = range(rdd.getNumPartitions())
        indexes = list(valid_indexes if partitions is None else partitions)
        for index in indexes:
            if index not in valid_indexes:
                raise ValueError(f"no partition {index}: the RDD has {len(valid_indexes)}")
        return rdd.mapPartitions(partitionFunc)._submit(jobs.collect_partitions, indexes)

    def broadcast(self, value: T) -> Broadcast[T]:
        self._require_active()
        return Broadcast(value)

    def accumulator(
        self, value: T, accum_param: AccumulatorParam[T] | None = None
    ) -> Accumulator[T]:
        if accum_param is not None:
            return Accumulator(value, accum_param)
        for number_type, default_param in DEFAULT_ACCUMULATOR_PARAMS.items():
            if issubclass(type(value), number_type):
                return Accumulator(value, default_param)
        raise TypeError(f"No default accumulator param for type {type(value)}")
